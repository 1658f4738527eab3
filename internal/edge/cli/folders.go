package cli

import (
	"context"
	"reflect"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type foldersCommand struct {
	agentFlags
	List   listFolders  `cmd:"" default:"1" help:"List folders, with their counts."`
	Create createFolder `cmd:"" help:"Make a folder."`
	Rename renameFolder `cmd:"" help:"Rename a folder, and those below it."`
	Delete deleteFolder `cmd:"" help:"Delete an empty folder."`
}

type listFolders struct{}

func (listFolders) Run(ctx context.Context, s *session) error {
	heading := []string{"NAME", "MESSAGES", "UNREAD"}
	return showList(ctx, s, call.ListFolders(s.agent), heading, func(f folder.Folder) []string {
		return []string{f.Name, strconv.Itoa(f.Messages), strconv.Itoa(f.Unread)}
	})
}

type namedFolder struct {
	Name string `arg:"" help:"The folder's path, such as Clients/Acme."`
}

func drawFolder(p *sheet, f folder.Folder) { p.field("Folder", f.Name) }

type createFolder struct{ namedFolder }

func (c *createFolder) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.CreateFolder(s.agent, folder.FolderRequest{Name: c.Name}), drawFolder)
}

type renameFolder struct {
	namedFolder
	NewName string `arg:"" help:"Its new path."`
}

func (c *renameFolder) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.UpdateFolder(s.agent, c.Name, folder.FolderRequest{Name: c.NewName}), drawFolder)
}

type deleteFolder struct{ namedFolder }

func (c *deleteFolder) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DeleteFolder(s.agent, c.Name), "Deleted %s.", c.Name)
}

type fileCommand struct {
	IDs     []string `arg:"" name:"id" help:"Up to 500 messages, or one thread."`
	Folder  *string  `placeholder:"NAME" help:"Move them to inbox, sent, archive, junk or a folder that was made."`
	Starred *bool    `negatable:"" help:"Star them."`
	Seen    *bool    `negatable:"" help:"Mark them as seen by a person."`
	Read    bool     `xor:"status" help:"Mark them as read by the agent."`
	Unread  bool     `xor:"status" help:"Mark them as not yet read by the agent."`
	Label   []string `placeholder:"LABEL" help:"Labels to add."`
	Unlabel []string `placeholder:"LABEL" help:"Labels to remove."`
	agentFlags
}

func (c *fileCommand) Run(ctx context.Context, s *session) error {
	change := message.UpdateMessageRequest{
		Folder: c.Folder, Starred: c.Starred, Seen: c.Seen, AddLabels: c.Label, RemoveLabels: c.Unlabel,
		ReadStatus: message.Box(when(c.Read, "read") + when(c.Unread, "unread")),
	}
	if reflect.ValueOf(change).IsZero() {
		return misuse("give something to change, such as --folder archive")
	}
	filed := func(p *sheet, messages int) { p.line("Filed %s.", plain.Plural(int64(messages), "message")) }
	if len(c.IDs) == 1 && strings.HasPrefix(c.IDs[0], "thr_") {
		request := call.UpdateThread(s.agent, c.IDs[0], handover.UpdateThreadRequest{UpdateMessageRequest: change})
		return show(ctx, s, request, func(p *sheet, result thread.UpdateThreadResult) { filed(p, result.Messages) })
	}
	request := call.UpdateMessages(s.agent, message.UpdateMessagesRequest{IDs: c.IDs, UpdateMessageRequest: change})
	return show(ctx, s, request, func(p *sheet, result api.UpdateMessagesResult) { filed(p, len(result.Items)) })
}
