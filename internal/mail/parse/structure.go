package parse

import (
	"bytes"
	"strings"
)

// part is a MIME entity. An attached message is a leaf: nothing inside it is read.
type part struct {
	header        header
	mediaType     string
	parameters    parameters // of Content-Type
	disposition   string
	content       encoded
	uuencodedName string
	children      []*part
	// rawHeader, with its blank line, and rawBody are as they were written.
	rawHeader, rawBody []byte
}

// delimiter is a boundary line (RFC 2046 section 5.1.1), or the end of the message.
type delimiter struct {
	start, end int // start includes the line break before it
	level      int // of the multipart that it belongs to; 0 for the end of the message
	closing    bool
}

// splitter finds the parts in one pass, however deep they lie, by looking up each line that starts
// with two hyphens among all open boundaries. So an outer boundary also ends an unclosed inner part.
type splitter struct {
	raw       []byte
	outer     []Span         // the way to raw, if it came out of a wrapper
	levels    map[string]int // by boundary
	parts     int
	truncated bool
}

// headerStart passes over the byte order mark that an editor may have saved.
func headerStart(raw []byte) int { return len(raw) - len(bytes.TrimPrefix(raw, []byte("\uFEFF"))) }

func (s *splitter) root() *part {
	root, _ := s.part(headerStart(s.raw), 1, "text/plain")
	return root
}

// part reads the entity at start, and returns the delimiter that ends it.
func (s *splitter) part(start, level int, defaultType string) (*part, delimiter) {
	s.parts++
	h, headerBytes := readHeader(s.raw[start:])
	start += headerBytes
	p := &part{
		rawHeader:   s.raw[start-headerBytes : start],
		header:      h,
		mediaType:   mediaType(h.keyword("content-type"), defaultType),
		parameters:  readParameters(h.get("content-type")),
		disposition: h.keyword("content-disposition"),
	}
	var end delimiter
	switch {
	case !strings.HasPrefix(p.mediaType, "multipart/"):
		end = s.next(start)
	case level > MaxNesting:
		s.truncated = true
		end = s.next(start)
	default:
		end = s.children(p, start, level)
		if len(p.children) == 0 && p.disposition != "attachment" {
			p.mediaType = "text/plain" // the boundary never came, and the content should still be seen
		}
	}
	p.rawBody = s.raw[start:max(start, end.start)]
	p.content = encoded{data: p.rawBody, start: start, outer: s.outer}
	switch encoding := h.keyword("content-transfer-encoding"); {
	case encoding == encodingBase64, encoding == encodingQuotedPrintable:
		p.content.encoding = encoding
	case isUuencode(encoding) && len(p.children) == 0:
		p.content, p.uuencodedName = uuencoded(p.content)
	}
	return p, end
}

func (s *splitter) children(parent *part, start, level int) delimiter {
	boundary, _, _ := parent.parameters.joined("boundary")
	if boundary = strings.TrimRight(boundary, " \t"); boundary == "" {
		return s.next(start)
	}
	defaultType := "text/plain"
	if parent.mediaType == "multipart/digest" { // RFC 2046 section 5.1.5
		defaultType = "message/rfc822"
	}
	if s.levels == nil {
		s.levels = map[string]int{}
	}
	outer := s.levels[boundary] // careless senders use one boundary at two levels
	s.levels[boundary] = level
	d := s.next(start)
	for d.level == level && !d.closing {
		if s.parts >= MaxParts {
			s.truncated = true
			return delimiter{start: len(s.raw), end: len(s.raw)}
		}
		var child *part
		child, d = s.part(d.end, level+1, defaultType)
		parent.children = append(parent.children, child)
	}
	if s.levels[boundary] = outer; outer == 0 {
		delete(s.levels, boundary)
	}
	if d.level == level {
		return s.next(d.end) // past the epilogue
	}
	return d
}

// next finds the first delimiter at or after position, which is the start of a line.
func (s *splitter) next(position int) delimiter {
	for len(s.levels) > 0 && position < len(s.raw) {
		end := lineEnd(s.raw, position)
		if line, ok := bytes.CutPrefix(s.raw[position:end], []byte("--")); ok {
			if level, closing := s.lookUp(line); level > 0 {
				before := bytes.TrimSuffix(bytes.TrimSuffix(s.raw[:position], []byte("\n")), []byte("\r"))
				return delimiter{len(before), end, level, closing}
			}
		}
		position = end
	}
	return delimiter{start: len(s.raw), end: len(s.raw)}
}

func (s *splitter) lookUp(line []byte) (level int, closing bool) {
	line = bytes.TrimSpace(line)
	if level = s.levels[string(line)]; level > 0 {
		return level, false
	}
	if boundary, ok := bytes.CutSuffix(line, []byte("--")); ok {
		return s.levels[string(boundary)], true
	}
	return 0, false
}

// mediaType takes the default for a type that is missing or malformed (RFC 2045 section 5.2).
func mediaType(declared, defaultType string) string {
	kind, subtype, _ := strings.Cut(declared, "/")
	if isToken(kind) && isToken(subtype) {
		return declared
	}
	if declared == "" || kind == "text" {
		return defaultType
	}
	return "" // whether this is text depends on the part's place and name
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`()<>@,;:\"/[]?=`, r)
	})
}
