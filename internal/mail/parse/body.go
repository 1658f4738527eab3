package parse

import (
	"cmp"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/htmltext"
)

// body is what a part and its children give to the message's body.
type body struct {
	text, html []string
	concealed  []string // what the HTML's styles hide
	hasPlain   bool     // some of the text was sent as plain text
	mayRepeat  bool     // it came from winmail.dat, whose body Outlook also sends as a plain part
}

// add appends the body of the next part.
func (b *body) add(next body) {
	last := len(b.text) - 1
	if next.mayRepeat && last >= 0 && len(next.text) > 0 && len(b.text[last]) <= min(maxRepeatBytes, 4*len(next.text[0])+maxPlaceholderBytes) &&
		repeats(next.text[0], b.text[last]) {
		next.text = next.text[1:]
	}
	b.text, b.html = append(b.text, next.text...), append(b.html, next.html...)
	b.concealed = append(b.concealed, next.concealed...)
	b.hasPlain = b.hasPlain || next.hasPlain
}

// bodyReader sorts the parts into body and attachments.
type bodyReader struct {
	mail          *Mail
	root          *part
	headerCharset string
	hidden        []string
	leaves        int
	parts         int // so far, with those inside wrappers
	comparisons   int
	wrapperDepth  int
	asWritten     bool
	// How many more bytes may be decoded or made, over all parts.
	plainBudget, htmlBudget, renderBudget, rtfBudget int
}

// read handles one part. A resource is a part of multipart/related that the root part refers to.
func (r *bodyReader) read(p *part, isResource bool) body {
	switch {
	case len(p.children) == 0:
		return r.leaf(p, isResource)
	case p.mediaType == "multipart/alternative":
		return r.alternatives(p)
	}
	var all body
	document := relatedRoot(p)
	for _, child := range p.children {
		all.add(r.read(child, document != nil && child != document && child.header.has("content-id")))
	}
	return all
}

// relatedRoot returns the part named by the start parameter, or else the first (RFC 2387 section 3.2).
func relatedRoot(p *part) *part {
	if p.mediaType != "multipart/related" {
		return nil
	}
	if start := cleanID([]byte(p.parameters["start"])); start != "" {
		for _, child := range p.children {
			if child.header.id("content-id") == start {
				return child
			}
		}
	}
	for _, child := range p.children { // some senders put the images first
		if len(child.children) > 0 || strings.HasPrefix(child.mediaType, "text/") {
			return child
		}
	}
	return nil
}

// alternatives prefers plain text that is no placeholder and reveals nothing that the HTML conceals.
// Otherwise it takes the last version (RFC 2046 section 5.1.4).
func (r *bodyReader) alternatives(p *part) body {
	var best body
	var rendered []string
	for _, child := range p.children {
		if child.mediaType == "text/x-amp-html" || child.mediaType == "text/watch-html" {
			continue // the same body again, for one kind of device
		}
		next := r.read(child, false)
		if len(next.html) > 0 {
			best.html, best.concealed, rendered = next.html, next.concealed, next.text
		}
		if !best.hasPlain && len(next.text) > 0 {
			best.text, best.hasPlain = next.text, next.hasPlain
		}
	}
	if best.hasPlain && len(best.html) > 0 {
		r.mail.Alternatives = append(r.mail.Alternatives, best.text...)
	}
	if !best.hasPlain || r.asWritten || len(rendered)+len(best.concealed) == 0 {
		return best
	}
	r.comparisons++
	mayCompare, plain := r.comparisons <= maxComparisons, best.text
	switch {
	case len(best.concealed) > 0 && (!mayCompare || reveals(plain, rendered, best.concealed)):
		best.text, best.hasPlain = rendered, false
		r.mail.Originals = append(r.mail.Originals, plain...)
	case len(rendered) > 0 && mayCompare:
		if best.text = chooseText(plain, rendered); best.text[0] != plain[0] {
			r.hidden = append(r.hidden, plain[0]) // screening must still see it
		}
	}
	return best
}

func (r *bodyReader) leaf(p *part, isResource bool) body {
	r.leaves++
	filename := cmp.Or(
		readParameters(p.header.get("content-disposition")).text("filename", r.headerCharset),
		p.parameters.text("name", r.headerCharset))
	// A text part with a name is a file, unless it opens the message and asks to be shown.
	isFile := filename != "" && p != r.root && (r.leaves > 1 || p.disposition != "inline")
	if !isFile && !isResource && p.disposition != "attachment" {
		switch {
		case p.mediaType == "text/html":
			return r.html(p)
		case p.mediaType == "text/plain",
			filename == "" && p == r.root && (p.mediaType == "" || p.mediaType == "text/markdown" || p.mediaType == "text/enriched"):
			return r.plain(p)
		}
	}
	return r.attach(Attachment{
		Filename:    oneLine(cmp.Or(filename, headerText(p.uuencodedName, r.headerCharset)), MaxNameBytes),
		ContentType: cmp.Or(p.mediaType, octetStream),
		Charset:     p.parameters.get("charset"),
		Method:      strings.ToUpper(p.parameters.get("method")),
		ContentID:   p.header.id("content-id"),
		content:     p.content,
	})
}

func (r *bodyReader) plain(p *part) body {
	text := r.decode(p, &r.plainBudget)
	if p.parameters.get("format") == "flowed" {
		text = unflow(text, p.parameters.get("delsp") == "yes")
	}
	if text == "" {
		return body{}
	}
	return body{text: []string{text}, hasPlain: !isBlank(text)}
}

func (r *bodyReader) html(p *part) body {
	document := r.decode(p, &r.htmlBudget)
	if document == "" {
		return body{}
	}
	page := htmltext.Render(document, htmltext.Limits{TextBytes: r.renderBudget})
	r.renderBudget = max(0, r.renderBudget-len(page.Text)-len(page.Hidden))
	r.mail.Truncated = r.mail.Truncated || page.Truncated
	if page.Hidden != "" {
		r.hidden = append(r.hidden, Clean(page.Hidden))
	}
	found := body{html: []string{document}}
	if page.Concealed != "" {
		found.concealed = []string{page.Concealed}
	}
	if page.Text != "" {
		found.text = []string{Clean(page.Text)}
	}
	return found
}

func (r *bodyReader) decode(p *part, budget *int) string {
	data, more := p.content.prefix(*budget)
	*budget -= len(data)
	r.mail.Truncated = r.mail.Truncated || more
	return DecodeText(data, p.parameters.get("charset"), p.mediaType == "text/html")
}

// join starts each piece on a line of its own.
func (r *bodyReader) join(pieces []string) string {
	for i := range len(pieces) - 1 {
		if !strings.HasSuffix(pieces[i], "\n") {
			pieces[i] += "\n"
		}
	}
	joined := strings.Join(pieces, "")
	r.mail.Truncated = r.mail.Truncated || len(joined) > MaxTextBytes
	return lex.Cut(joined, MaxTextBytes)
}
