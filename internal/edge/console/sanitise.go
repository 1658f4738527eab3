package console

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"

	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	// maxRepeatedBytes bounds what is inlined into one message's iframe for pictures that it has already,
	// because its HTML can refer to the same attachment many times.
	maxRepeatedBytes = 8 << 20
	// maxStyleBytes bounds the distinct CSS that is read. What comes later is dropped.
	maxStyleBytes = 512 << 10
)

// frameStyle comes before the message's own. The frame is as tall as its content, so content must not
// be as tall as the frame.
const frameStyle = `html{color:#1b1f27;color-scheme:only light}html,body{height:auto!important;min-height:0!important}` +
	`body{display:flow-root;margin:0;padding:16px;font:14px/1.5 system-ui,sans-serif;overflow-wrap:break-word}` +
	`img{max-width:100%;object-fit:contain}img[src][width][height]{height:auto}pre{white-space:pre-wrap}a{overflow-wrap:anywhere}`

var (
	imageType = regexp.MustCompile(`^image/(png|jpeg|gif|webp)$`)
	dataImage = regexp.MustCompile(`^data:image/(png|jpe?g|gif|webp);base64,[A-Za-z0-9+/=]*$`)
)

// newSanitiser returns the policy for markup. It lets URLs of pictures and CSS through, which mailFrame
// then cleans.
func newSanitiser() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements(strings.Fields(`a abbr address article aside b big blockquote body br caption center cite code col colgroup dd del div dl dt
		em figcaption figure font footer h1 h2 h3 h4 h5 h6 header hr html i img ins kbd li main mark nav ol p pre q s section small span strike strong
		sub sup table tbody td tfoot th thead tr tt u ul`)...)
	p.AllowAttrs(strings.Fields(`align background bgcolor border cellpadding cellspacing class color colspan dir face height hidden id lang rowspan size
		start style valign width`)...).Globally() // A title is left out, since inside a link it could name another address.
	p.AllowNoAttrs().OnElements("a") // One that has lost its address may still be styled as a button.
	p.AllowAttrs("link", "text").OnElements("body")
	p.AllowAttrs("href").Matching(regexp.MustCompile(`(?i)^\s*(https?|mailto):`)).OnElements("a")
	p.AllowAttrs("src", "alt").OnElements("img")
	p.AllowURLSchemes("http", "https", "mailto", "cid", "data")
	p.RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
	return p
}

// mailFrame is one message's HTML on its way into an iframe.
type mailFrame struct {
	// attachments are by their Content-ID, and pictures has the data URLs of those that have been used.
	attachments map[string]parse.Attachment
	pictures    map[string]string
	// imageBytes and styleBytes are what is left of the two budgets.
	imageBytes, styleBytes int
	styles                 map[string]cleanedStyle
	// link is the target of the link that is open, and linkHasText whether anything in it can be read.
	link        string
	linkHasText bool
}

type cleanedStyle struct {
	css         string
	lostPicture bool
}

// frameDocument returns a message's HTML for an iframe, without anything that could run script or
// make a request. Attached images are inlined as data URLs.
func (s *server) frameDocument(mail *parse.Mail) []byte {
	f := &mailFrame{
		attachments: map[string]parse.Attachment{}, pictures: map[string]string{},
		imageBytes: maxRepeatedBytes, styleBytes: maxStyleBytes, styles: map[string]cleanedStyle{},
	}
	for _, file := range slices.Backward(mail.Attachments) { // Of two with one id, the first counts.
		f.attachments[file.ContentID] = file
	}
	document := bytes.NewBufferString(`<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>` + frameStyle + `</style>`)
	for _, sheet := range styleSheets(mail.HTML) {
		document.WriteString("<style>" + f.clean(sheet).css + "</style>")
	}
	for tokens := html.NewTokenizer(strings.NewReader(s.sanitiser().Sanitize(mail.HTML))); tokens.Next() != html.ErrorToken; {
		document.WriteString(f.rewrite(tokens.Token()).String())
	}
	return document.Bytes()
}

// styleSheets returns the text of a document's style elements, except those that are only for print.
func styleSheets(document string) (sheets []string) {
	for tokens := html.NewTokenizer(strings.NewReader(document)); tokens.Next() != html.ErrorToken; {
		if tag := tokens.Token(); tag.Type == html.StartTagToken && tag.Data == "style" && tokens.Next() == html.TextToken {
			sheet := string(tokens.Text())
			if media := attribute(tag, "media"); media != "" {
				sheet = "@media " + media + "{" + sheet + "}"
			}
			sheets = append(sheets, sheet)
		}
	}
	return sheets
}

func (f *mailFrame) clean(css string) cleanedStyle {
	cleaned, seen := f.styles[css]
	if !seen && len(css) <= f.styleBytes {
		f.styleBytes -= len(css)
		cleaned.css, cleaned.lostPicture = cleanCSS(css, f.picture)
		if !strings.Contains(cleaned.css, "data:") { // An inlined picture is charged each time that it is used.
			f.styles[css] = cleaned
		}
	}
	return cleaned
}

// rewrite cleans what the sanitiser has left of a token's CSS and pictures.
func (f *mailFrame) rewrite(t html.Token) html.Token {
	if t.Type == html.TextToken {
		f.linkHasText = f.linkHasText || strings.TrimSpace(t.Data) != ""
		return t
	}
	if t.Type == html.EndTagToken {
		if t.Data == "a" {
			f.link = ""
		}
		return t
	}
	set := func(name, value string) {
		t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool { return a.Key == name })
		if value != "" {
			t.Attr = append(t.Attr, html.Attribute{Key: name, Val: value})
		}
	}
	style, background := f.clean(attribute(t, "style")), attribute(t, "background")
	set("background", f.picture(background))
	lostBackground := style.lostPicture || background != "" && attribute(t, "background") == ""
	if lostBackground && t.Data != "body" && attribute(t, "bgcolor") == "" && !hasColour.MatchString(style.css) {
		style.css += ";background-color:" + standInColour
	}
	set("style", style.css)
	switch t.Data {
	case "a":
		f.link, f.linkHasText = attribute(t, "href"), false
		set("title", f.link)
	case "img":
		_, attached := contentIDOf(attribute(t, "src"))
		set("src", f.picture(attribute(t, "src")))
		if attached && attribute(t, "src") == "" {
			set("alt", strings.TrimSpace(attribute(t, "alt")+" (This picture cannot be shown here; see the attachments.)"))
		}
		if target, err := url.Parse(f.link); err == nil && f.link != "" && !f.linkHasText && attribute(t, "src") == "" {
			set("alt", cmp.Or(strings.TrimSpace(attribute(t, "alt")), "Link to "+cmp.Or(target.Hostname(), target.Opaque)))
			set("style", style.css+";background:#eef0f4;color:#1b1f27") // A link's default blue is lost on a dark page.
		}
	}
	return t
}

// picture returns the data URL of an image that the message itself holds, or "".
func (f *mailFrame) picture(source string) string {
	if dataImage.MatchString(source) {
		return source
	}
	contentID, attached := contentIDOf(source)
	file, found := f.attachments[contentID]
	if !attached || !found {
		return ""
	}
	inlined, used := f.pictures[contentID]
	switch {
	case !used:
		inlined = dataURL(file.Data())
		f.pictures[contentID] = inlined
	case len(inlined) > f.imageBytes:
		return ""
	default:
		f.imageBytes -= len(inlined)
	}
	return inlined
}

// contentIDOf reads a cid: URL (RFC 2392).
func contentIDOf(source string) (contentID string, ok bool) {
	scheme, contentID, _ := strings.Cut(source, ":")
	if unescaped, err := url.PathUnescape(contentID); err == nil {
		contentID = unescaped
	}
	return contentID, strings.EqualFold(scheme, "cid")
}

// dataURL returns "" for anything but a plain image. It goes by the bytes, because senders often
// misname the type, as image/jpg or application/octet-stream.
func dataURL(data []byte) string {
	if sniffed := http.DetectContentType(data); imageType.MatchString(sniffed) {
		return "data:" + sniffed + ";base64," + base64.StdEncoding.EncodeToString(data)
	}
	return ""
}
