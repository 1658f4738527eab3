package ingest

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
)

// form is the fields of a post, as bytes, since a message need not be UTF-8.
type form map[string][]byte

func (f form) text(name string) string { return string(bytes.TrimSpace(f[name])) }

func (p *post) contentType() (mediaType string, parameters map[string]string) {
	mediaType, parameters, _ = mime.ParseMediaType(p.request.Header.Get("Content-Type"))
	return mediaType, parameters
}

func (p *post) isJSON() bool {
	mediaType, _ := p.contentType()
	return mediaType == "application/json"
}

func (p *post) opensWithItsBoundary(body []byte) bool {
	mediaType, parameters := p.contentType()
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(body), []byte("\n"))
	return mediaType == "multipart/form-data" && string(bytes.TrimSpace(firstLine)) == "--"+parameters["boundary"]
}

// form keeps only the named fields of a body. The standard library's readers would keep them all,
// and either refuse large ones or write them to disk.
func (p *post) form(body []byte, names ...string) (form, error) {
	switch mediaType, parameters := p.contentType(); mediaType {
	case "multipart/form-data":
		return readMultipart(multipart.NewReader(bytes.NewReader(body), parameters["boundary"]), names)
	case "application/x-www-form-urlencoded":
		return readURLEncoded(body, names)
	}
	return nil, fault.UnsupportedMediaType.New("send mail as multipart/form-data or application/x-www-form-urlencoded, and events as application/json")
}

func readMultipart(parts *multipart.Reader, names []string) (form, error) {
	fields := form{}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the form was cut short
			return fields, nil
		}
		if err == nil && slices.Contains(names, part.FormName()) {
			fields[part.FormName()], err = io.ReadAll(part)
		}
		if err != nil {
			return nil, fault.Invalid("body", "it is not a whole multipart form with the boundary that Content-Type names")
		}
	}
}

func readURLEncoded(body []byte, names []string) (form, error) {
	fields := form{}
	for pair := range bytes.SplitSeq(body, []byte("&")) {
		name, escaped, _ := bytes.Cut(pair, []byte("="))
		i := slices.IndexFunc(names, func(wanted string) bool { return wanted == string(name) })
		if i < 0 {
			continue
		}
		value, err := url.QueryUnescape(string(escaped))
		if err != nil {
			return nil, fault.Invalid("body."+names[i], "it holds a %% that starts no escape")
		}
		fields[names[i]] = []byte(value)
	}
	return fields, nil
}
