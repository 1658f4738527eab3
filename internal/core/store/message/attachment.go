package message

import (
	"context"
	"encoding/base64"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// DownloadPath is followed by a signed token.
	DownloadPath    = "/v1/downloads/"
	downloadPurpose = "download"
	downloadTime    = 15 * time.Minute
	maxInlineBytes  = 256 << 10
)

// AttachmentLink is an attachment with a way to fetch it.
type AttachmentLink struct {
	content.AttachmentMeta
	DownloadURL string    `json:"download_url" doc:"Needs no key."`
	ExpiresAt   time.Time `json:"expires_at"`
	Data        *string   `json:"data,omitempty" doc:"Base64; with inline=true."`
}

// Attachment returns a short-lived link to an attachment and, if asked and it is small, its bytes.
func (s *Service) Attachment(ctx context.Context, caller access.Caller, ref Ref, index int, inline bool) (AttachmentLink, error) {
	_, m, err := Resolve(ctx, s.DB, caller, ref)
	if err != nil {
		return AttachmentLink{}, err
	}
	a, err := content.FindAttachment(ctx, s.DB, m.ID, index)
	if err != nil {
		return AttachmentLink{}, err
	}
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return AttachmentLink{}, err
	}
	link := AttachmentLink{AttachmentMeta: a.AttachmentMeta, ExpiresAt: now.Add(downloadTime).Truncate(time.Second)}
	link.DownloadURL = s.PublicURL + DownloadPath + s.Sealer.Token(downloadPurpose, m.ID+"."+strconv.Itoa(index), link.ExpiresAt)
	if inline && link.SizeBytes > maxInlineBytes {
		return AttachmentLink{}, fault.AttachmentTooLarge.New("inline=true works up to %d bytes; leave it out and use download_url", maxInlineBytes).
			With(fault.PayloadTooLargeDetails{Scope: "attachment", ActualBytes: int64(link.SizeBytes), MaxBytes: maxInlineBytes, Filename: a.Filename})
	}
	if !inline {
		return link, nil
	}
	file, err := s.Contents.Open(ctx, a)
	if err != nil {
		return AttachmentLink{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	link.Data = new(base64.StdEncoding.EncodeToString(data))
	return link, err
}

// OpenAttachment returns a reader of an attachment, which the caller must close.
func (s *Service) OpenAttachment(ctx context.Context, caller access.Caller, ref Ref, index int) (*content.File, error) {
	_, m, err := Resolve(ctx, s.DB, caller, ref)
	if err != nil {
		return nil, err
	}
	return s.Contents.OpenAttachment(ctx, m.ID, index)
}

// AttachmentText returns the text of an attachment.
func (s *Service) AttachmentText(ctx context.Context, caller access.Caller, ref Ref, index int, options content.TextOptions) (content.AttachmentText, error) {
	file, err := s.OpenAttachment(ctx, caller, ref, index)
	if err != nil {
		return content.AttachmentText{}, err
	}
	defer file.Close()
	return s.Texts.Read(ctx, file, options)
}

// ListAttachments fills in what is attached to some messages that the caller has been shown.
func (s *Service) ListAttachments(ctx context.Context, summaries ...*MessageSummary) error {
	ids := each.Map(summaries, func(m *MessageSummary) string { return m.ID })
	attached, err := content.AttachmentsOfEach(ctx, s.DB, ids)
	for _, m := range summaries {
		m.Attachments = attached[m.ID]
	}
	return err
}

// Download is OpenAttachment for the attachment that a link's token stands for.
func (s *Service) Download(ctx context.Context, token string) (*content.File, error) {
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return nil, err
	}
	subject, err := s.Sealer.Open(downloadPurpose, token, now)
	if err != nil {
		return nil, err
	}
	messageID, digits, _ := strings.Cut(subject, ".")
	index, _ := strconv.Atoi(digits) // we wrote it
	return s.Contents.OpenAttachment(ctx, messageID, index)
}
