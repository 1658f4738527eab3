package send

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

func checkAttachmentCount(count int) error {
	if count > maxAttachments {
		return fault.Invalid("body.attachments", "a message may have %d attachments of its own; this has %d", maxAttachments, count)
	}
	return nil
}

// fileKey identifies a file that a reviewer hands back unchanged.
type fileKey struct {
	name   string
	digest [sha256.Size]byte
}

func keyOf(file compose.Attachment) fileKey { return fileKey{file.Filename, sha256.Sum256(file.Data)} }

// decodeAttachments reads the files that replace those which a message has. One that it had already
// keeps its Content-ID and is not counted, so that a reviewer can take one file out of a forward.
func decodeAttachments(typed []Attachment, had []compose.Attachment) ([]compose.Attachment, error) {
	if err := checkAttachmentCount(len(typed) - len(had)); err != nil {
		return nil, err
	}
	contentIDs := map[fileKey][]string{}
	for _, file := range had {
		key := keyOf(file)
		contentIDs[key] = append(contentIDs[key], file.ContentID)
	}
	files := make([]compose.Attachment, len(typed))
	added := len(typed)
	for i, a := range typed {
		var err error
		if files[i], err = a.Decode(); err != nil {
			return nil, fault.InvalidAttachment.New("body.attachments[%d]: %v", i, err)
		}
		if err := checkContentIDs(files[i:i+1], files[:i]); err != nil {
			return nil, err
		}
		if len(had) == 0 {
			continue
		}
		key := keyOf(files[i])
		if ids := contentIDs[key]; len(ids) > 0 {
			files[i].ContentID, contentIDs[key] = cmp.Or(files[i].ContentID, ids[0]), ids[1:]
			added--
		}
	}
	return files, checkAttachmentCount(added)
}

// checkContentIDs refuses a file whose Content-ID one of the others has, since a reader would show either.
func checkContentIDs(files, others []compose.Attachment) error {
	for _, file := range files {
		if file.ContentID != "" && slices.ContainsFunc(others, func(other compose.Attachment) bool { return other.ContentID == file.ContentID }) {
			return fault.InvalidAttachment.New("body.attachments: two of the message's files have the content_id %q", file.ContentID)
		}
	}
	return nil
}

// Decode checks the file and returns its bytes.
func (a Attachment) Decode() (file compose.Attachment, err error) {
	file.Filename = strings.TrimSpace(a.Filename)
	if len(a.Filename) > maxFilenameBytes || strings.ContainsFunc(a.Filename, unicode.IsControl) {
		return file, fmt.Errorf("a filename has at most %d bytes and no line break (CR or LF) or other control character", maxFilenameBytes)
	}
	a.ContentType = cmp.Or(a.ContentType, "application/octet-stream")
	mediaType, parameters, err := mime.ParseMediaType(a.ContentType)
	if err != nil || len(a.ContentType) > maxParameterBytes || strings.ContainsAny(a.ContentType, "\r\n") ||
		!strings.Contains(mediaType, "/") || strings.HasPrefix(mediaType, "multipart/") {
		return file, fmt.Errorf("content_type %.80q is not the media type of a file, such as application/pdf", a.ContentType)
	}
	file.ContentType = mime.FormatMediaType(mediaType, parameters)
	// People copy the id from a header, with its angle brackets, or from the HTML, with its scheme.
	file.ContentID = strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(strings.Trim(a.ContentID, " "), "<"), ">"), "cid:")
	if a.ContentID != "" && (len(file.ContentID) > maxParameterBytes || !compose.IsWritableID(file.ContentID)) {
		return file, fmt.Errorf("a content_id has 1 to %d printable ASCII characters, and no space or angle bracket", maxParameterBytes)
	}
	digits := strings.TrimRight(strings.Join(strings.Fields(a.Data), ""), "=")
	if file.Data, err = base64.RawStdEncoding.DecodeString(digits); err != nil {
		return file, fmt.Errorf("data is not base64: %w", err)
	}
	return file, nil
}

// carried returns a stored message's attachments, fit to be sent again.
func carried(mail *parse.Mail) []compose.Attachment {
	files := make([]compose.Attachment, len(mail.Attachments))
	for i, a := range mail.Attachments {
		parameters := map[string]string{"charset": a.Charset, "method": a.Method}
		maps.DeleteFunc(parameters, func(_, value string) bool { return value == "" })
		contentType := mime.FormatMediaType(a.ContentType, parameters)
		if !strings.Contains(contentType, "/") || len(contentType) > maxParameterBytes || strings.HasPrefix(contentType, "multipart/") {
			contentType = "application/octet-stream"
		}
		name := strings.ToValidUTF8(a.Filename[max(0, len(a.Filename)-maxFilenameBytes):], "") // the end has the extension
		files[i] = compose.Attachment{Filename: name, ContentType: contentType, ContentID: a.ContentID, Data: a.Data()}
	}
	return files
}
