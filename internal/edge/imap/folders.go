package imap

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

// special gives the folders that every agent has their names here, and their uses (RFC 6154).
var special = map[folder.ID]struct {
	name string
	use  imap.MailboxAttr
}{
	folder.Inbox: {name: "INBOX"}, folder.Sent: {"Sent", imap.MailboxAttrSent}, folder.Archive: {"Archive", imap.MailboxAttrArchive},
	folder.Junk: {"Junk", imap.MailboxAttrJunk}, folder.Drafts: {"Drafts", imap.MailboxAttrDrafts}, folder.Trash: {"Trash", imap.MailboxAttrTrash},
}

// nameOf spells a path's first step as its parent is listed.
func nameOf(f folder.Folder) string {
	first, _, _ := strings.Cut(f.Name, "/")
	if parent, ok := special[folder.ID(strings.ToLower(first))]; ok {
		return parent.name + f.Name[len(first):]
	}
	return f.Name
}

func (s *session) Namespace() (*imap.NamespaceData, error) {
	return &imap.NamespaceData{Personal: []imap.NamespaceDescriptor{{Delim: '/'}}}, nil
}

func (s *session) List(w *imapserver.ListWriter, reference string, patterns []string, options *imap.ListOptions) error {
	switch {
	case options.ReturnStatus != nil || len(patterns) > 1:
		return bad("LIST takes one pattern, and returns no status")
	case len(patterns) == 0:
		return w.WriteList(&imap.ListData{Attrs: []imap.MailboxAttr{imap.MailboxAttrNoSelect}, Delim: '/'})
	case len(reference+patterns[0]) > maxStringBytes:
		return bad("The pattern is too long")
	}
	// go-imap's MatchList takes exponential time over many wildcards.
	wanted, err := regexp.Compile(`(?i)^` + strings.NewReplacer(`\*`, `.*`, `%`, `[^/]*`).Replace(regexp.QuoteMeta(reference+patterns[0])) + `$`)
	if err != nil {
		return bad("The pattern is not UTF-8")
	}
	return s.command(func(ctx context.Context) error {
		var listed []*imap.ListData
		err := s.read(ctx, func() error {
			all, err := s.desk.Folders(ctx)
			listed = slices.DeleteFunc(tree(all), func(l *imap.ListData) bool {
				isSpecial := special[folder.ID(strings.ToLower(l.Mailbox))].use != ""
				return !wanted.MatchString(l.Mailbox) || options.SelectSpecialUse && !isSpecial
			})
			return err
		})
		for i := 0; i < len(listed) && err == nil; i++ {
			if options.ReturnSubscribed || options.SelectSubscribed && !options.SelectRecursiveMatch { // LSUB has the latter.
				listed[i].Attrs = append(listed[i].Attrs, imap.MailboxAttrSubscribed)
			}
			err = sent(w.WriteList(listed[i]))
		}
		return err
	})
}

// tree lists the folders, and those of their parents that are only a step in a path.
func tree(all folder.Folders) (listed []*imap.ListData) {
	byName := map[string]*imap.ListData{}
	add := func(name string, attrs ...imap.MailboxAttr) {
		l := &imap.ListData{Mailbox: name, Delim: '/', Attrs: append([]imap.MailboxAttr{imap.MailboxAttrHasNoChildren}, attrs...)}
		byName[strings.ToLower(name)], listed = l, append(listed, l)
	}
	for _, f := range all {
		if use := special[f.ID].use; use != "" {
			add(nameOf(f), use)
		} else {
			add(nameOf(f))
		}
	}
	for i := 0; i < len(listed); i++ { // It grows by the parents that are added.
		if end := strings.LastIndexByte(listed[i].Mailbox, '/'); end > 0 {
			parent := listed[i].Mailbox[:end]
			if byName[strings.ToLower(parent)] == nil {
				add(parent, imap.MailboxAttrNoSelect)
			}
			byName[strings.ToLower(parent)].Attrs[0] = imap.MailboxAttrHasChildren
		}
	}
	return listed
}

func (s *session) Status(name string, _ *imap.StatusOptions) (status *imap.StatusData, err error) {
	err = s.readCommand(func(ctx context.Context) error {
		view, err := s.view(ctx, name)
		if err != nil {
			return err
		}
		var unseen, deleted uint32
		var sizeBytes, deletedBytes int64
		for _, item := range view.Items {
			if sizeBytes += item.SizeBytes; !item.Seen {
				unseen++
			}
			if item.Marks.Has(message.Deleted) {
				deleted, deletedBytes = deleted+1, deletedBytes+item.SizeBytes
			}
		}
		status = &imap.StatusData{
			Mailbox: name, UIDValidity: view.Validity, UIDNext: uidOf(view.LastUID + 1), NumMessages: new(number(len(view.Items))), NumRecent: new(uint32(0)),
			NumUnseen: &unseen, NumDeleted: &deleted, Size: &sizeBytes, DeletedStorage: &deletedBytes, AppendLimit: new(uint32(inbound.MaxMessageBytes)),
		}
		return nil
	})
	return status, err
}

// requireFree refuses a name that a folder cannot be given.
func (s *session) requireFree(ctx context.Context, name string) error {
	if err := intake.CheckText("name", []byte(name)); err != nil {
		return err
	}
	switch _, err := s.desk.Find(ctx, name); {
	case err == nil:
		return no(imap.ResponseCodeAlreadyExists, "There is a folder of that name already")
	case !fault.NotFound.Is(err):
		return err
	case len([]rune(name)) > folder.MaxNameLength:
		return fault.Invalid("name", "it may have %d characters", folder.MaxNameLength)
	}
	return nil
}

func (s *session) Create(name string, options *imap.CreateOptions) error {
	if len(options.SpecialUse) > 0 {
		return no("USEATTR", "Each use has its folder already")
	}
	return s.command(func(ctx context.Context) error {
		return s.change(ctx, 0, func() error {
			err := s.requireFree(ctx, name)
			if err == nil {
				_, err = s.Services.Folders.Create(ctx, s.desk.Caller, s.desk.Agent.Email, folder.FolderRequest{Name: name})
			}
			return err
		})
	})
}

// changeFolder does something to a folder, unless it is one that every agent has.
func (s *session) changeFolder(name string, work func(ctx context.Context, folderID string) error) error {
	return s.command(func(ctx context.Context) error {
		return s.change(ctx, 0, func() error {
			id, err := s.desk.Find(ctx, name)
			if own, isSpecial := special[id]; isSpecial {
				return no(imap.ResponseCodeCannot, "Every agent has the folder "+own.name+", so it cannot be renamed or deleted")
			}
			if err != nil {
				return err
			}
			return work(ctx, string(id))
		})
	})
}

func (s *session) Delete(name string) error {
	return s.changeFolder(name, func(ctx context.Context, folderID string) error {
		return s.Services.Folders.Delete(ctx, s.desk.Caller, s.desk.Agent.Email, folderID)
	})
}

func (s *session) Rename(name, newName string, _ *imap.RenameOptions) error {
	return s.changeFolder(name, func(ctx context.Context, folderID string) (err error) {
		if !strings.EqualFold(name, newName) {
			err = s.requireFree(ctx, newName)
		}
		if err == nil {
			_, err = s.Services.Folders.Rename(ctx, s.desk.Caller, s.desk.Agent.Email, folderID, folder.FolderRequest{Name: newName})
		}
		return err
	})
}

// Subscribe has nothing to do, since every folder is subscribed to.
func (s *session) Subscribe(name string) error {
	return s.readCommand(func(ctx context.Context) error {
		_, err := s.desk.Find(ctx, name)
		return err
	})
}

// Unsubscribe succeeds for a folder that is gone, which is when programs send it by themselves.
func (s *session) Unsubscribe(name string) error {
	return s.readCommand(func(ctx context.Context) error {
		switch _, err := s.desk.Find(ctx, name); {
		case err == nil:
			return no(imap.ResponseCodeCannot, "Every folder is always subscribed to")
		case !fault.NotFound.Is(err):
			return err
		}
		return nil
	})
}
