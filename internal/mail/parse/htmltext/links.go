package htmltext

import (
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

const maxLinkTextBytes = 1 << 10

// openLink is the link whose text is being read.
type openLink struct {
	url       string
	text      writer
	hasImage  bool
	imageText string
}

var urlEscapes = strings.NewReplacer("\t", "", "\n", "", "\r", "", " ", "%20", "<", "%3C", ">", "%3E", `"`, "%22")

func (r *renderer) startLink(href string) {
	href = urlEscapes.Replace(strings.TrimSpace(href))
	scheme, rest, _ := strings.Cut(href, ":")
	switch strings.ToLower(scheme) {
	case "http", "https", "mailto":
		if rest != "" {
			r.link = openLink{url: href, text: writer{maxBytes: maxLinkTextBytes}}
		}
	}
}

// endLink writes the target after the link's text, unless the text says the same. A link with
// nothing to click on is hidden.
func (r *renderer) endLink() {
	if r.link.url == "" {
		return
	}
	url := r.link.url
	text := r.link.text.String()
	hasImage := r.link.hasImage
	if text == "" && hasImage {
		text = lex.Squeeze(r.link.imageText)
		r.text.space()
		r.text.write([]byte(text), false)
	} else {
		r.writeHidden([]byte(r.link.imageText))
	}
	r.link = openLink{}
	if text == "" && !hasImage {
		r.writeHidden([]byte(url))
		return
	}
	if len(r.links) < r.maxLinks {
		r.links = append(r.links, Link{url, text})
	}
	if text != url && "mailto:"+text != url {
		r.text.space()
		r.text.write([]byte("<"+url+">"), false)
	}
}
