package extract

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	maxArchiveEntries = 20_000
	// maxMemberBytes bounds one file of an archive, which the server holds while it is read.
	maxMemberBytes = 32 << 20
	// entrySignature begins each entry of an archive's directory.
	entrySignature = "PK\x01\x02"
	encryptedFlag  = 1
)

// readZip reads a document that is stored as a ZIP archive, or else the archive's files.
func (r *reading) readZip(ctx context.Context, data []byte, depth int) (Text, error) {
	// The directory is read in the server, so its size is bounded first.
	if bytes.Count(data, []byte(entrySignature)) > maxArchiveEntries {
		return Text{}, &Unreadable{TooComplex}
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Text{}, &Unreadable{Damaged}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return partName(f) == name })
	}
	switch {
	case has("_rels/.rels"):
		return r.inWorker(ctx, kindOffice, data)
	case has("mimetype") && has("encrypted-package"):
		return Text{}, &Unreadable{Encrypted}
	case has("mimetype") && has("content.xml"):
		return r.inWorker(ctx, kindOpenDocument, data)
	case depth >= maxDepth:
		return Text{}, &Unreadable{TooComplex}
	}
	return r.readArchive(ctx, slices.DeleteFunc(archive.File, isNoFile), depth)
}

// isNoFile reports whether an entry is a folder, or holds the attributes that macOS keeps beside a file.
func isNoFile(f *zip.File) bool {
	return f.FileInfo().IsDir() || strings.HasPrefix(f.Name, "__MACOSX/")
}

// readArchive lists an archive's files, and then gives the text of those that have any.
func (r *reading) readArchive(ctx context.Context, members []*zip.File, depth int) (Text, error) {
	var out output
	out.section("Files in the archive")
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = r.memberName(&out, member)
		out.write(fmt.Sprintf("%s\t%d bytes\n", names[i], member.UncompressedSize64))
	}
	for i, member := range members {
		if out.full() {
			break
		}
		if err := ctx.Err(); err != nil {
			return Text{}, err
		}
		var text Text
		data, err := r.expand(member)
		if err == nil {
			text, err = r.readInner(ctx, File{Name: names[i], Data: data}, depth)
		}
		if errors.Is(err, ErrNoText) {
			continue
		}
		if err := out.include("File: "+names[i], text, err); err != nil {
			return Text{}, err
		}
	}
	return out.finish()
}

// memberName decodes a name. One that is not UTF-8 should be in code page 437, but Windows writes its own.
func (r *reading) memberName(out *output, member *zip.File) string {
	if utf8.ValidString(member.Name) {
		return lex.Squeeze(member.Name)
	}
	const standard = "ibm437"
	if r.charset == "" {
		out.charset = parse.Charset{Name: standard, Assumed: true}
	}
	return lex.Squeeze(parse.DecodeText([]byte(member.Name), cmp.Or(r.charset, standard), false))
}

// expand returns a member's bytes, unless its beginning shows that it has no text. It can trust the
// stated size, since archive/zip refuses to read past that.
func (r *reading) expand(member *zip.File) ([]byte, error) {
	if member.Flags&encryptedFlag != 0 {
		return nil, &Unreadable{Encrypted}
	}
	// Entries can overlap, and a long stream can expand to nothing, so what is read counts too.
	r.compressed += min(member.CompressedSize64, maxExpandedBytes)
	if max(r.compressed, r.expanded) >= maxExpandedBytes || r.timeLeft <= 0 {
		return nil, &Unreadable{TooComplex}
	}
	content, err := member.Open() // it holds nothing that needs closing
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, &Unreadable{TooComplex}
	} else if err != nil {
		return nil, &Unreadable{Damaged}
	}
	var data bytes.Buffer
	defer func() { r.expanded += uint64(data.Len()) }() //nolint:gosec // a length is not negative
	if _, err := data.ReadFrom(io.LimitReader(content, sniffBytes)); err != nil {
		return nil, &Unreadable{Damaged}
	}
	if _, err := identify(File{Name: member.Name, Data: data.Bytes()}); err != nil {
		return nil, err
	}
	if member.UncompressedSize64 > min(maxMemberBytes, maxExpandedBytes-r.expanded) {
		return nil, &Unreadable{TooComplex}
	}
	data.Grow(int(member.UncompressedSize64) + bytes.MinRead) //nolint:gosec // it has just been bounded
	if _, err := data.ReadFrom(content); err != nil {
		return nil, &Unreadable{Damaged}
	}
	return data.Bytes(), nil
}
