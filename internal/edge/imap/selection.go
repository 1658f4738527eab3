package imap

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/upkeep/mailview"
)

// itemBytes is about the memory that an item of a view takes.
const itemBytes = 128

// selection is the selected folder. The item at index i has the sequence number i+1.
type selection struct {
	*mailview.View
	// told is how many of its items the client knows of.
	told      int
	isExamine bool
}

//nolint:gosec // No folder counts that far.
func number(n int) uint32 { return uint32(n) }

//nolint:gosec // No folder counts that far.
func uidOf(uid int64) imap.UID { return imap.UID(uid) }

func (s *session) view(ctx context.Context, name string) (*mailview.View, error) {
	id, err := s.desk.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.desk.View(ctx, id)
}

func (s *session) Select(name string, options *imap.SelectOptions) (data *imap.SelectData, err error) {
	err = s.readCommand(func(ctx context.Context) error {
		view, err := s.view(ctx, name)
		if err == nil {
			err = s.viewBytes.Take(int64(len(view.Items)) * itemBytes)
		}
		if err != nil {
			return err
		}
		s.selected = &selection{View: view, told: len(view.Items), isExamine: options.ReadOnly}
		data = &imap.SelectData{
			NumMessages: number(len(view.Items)), UIDValidity: view.Validity, UIDNext: uidOf(view.LastUID + 1), Flags: flagsIn(view),
			FirstUnseenSeqNum: number(1 + slices.IndexFunc(view.Items, func(item mailview.Item) bool { return !item.Seen })),
			ReadOnly:          options.ReadOnly || s.desk.MayChange() != nil,
		}
		if !data.ReadOnly {
			data.PermanentFlags = slices.DeleteFunc(append(slices.Clone(data.Flags), imap.FlagWildcard), func(flag imap.Flag) bool {
				return flag == imap.FlagDeleted && s.desk.MayExpunge(view.Folder) != nil
			})
		}
		return nil
	})
	return data, err
}

func (s *session) Unselect() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.selected = nil
	s.dropKept()
	s.viewBytes.Release()
	return nil
}

// Poll ends a command. Its error would close the connection unanswered, so what cannot be read now waits for the next one.
func (s *session) Poll(w *imapserver.UpdateWriter, allowExpunge bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.answer(s.read(context.Background(), func() error { return nil }))
	if s.selected == nil {
		return nil
	}
	if err := s.selected.tell(w, allowExpunge); err != nil {
		return err
	}
	if added := len(s.selected.Items) - s.selected.told; added > 0 {
		s.selected.told += added
		s.viewBytes.Release()
		if err := s.viewBytes.Take(int64(s.selected.told) * itemBytes); err != nil {
			s.stream.end("[UNAVAILABLE] Too many large folders are open; try again later")
		}
		return w.WriteNumMessages(number(s.selected.told))
	}
	return nil
}

// tell reports the items that have changed and, if the command allows it (RFC 3501 section 7.4.1), those that have gone.
func (f *selection) tell(w *imapserver.UpdateWriter, allowExpunge bool) (err error) {
	if !f.HasNews {
		return nil
	}
	f.HasNews = false
	kept, told := f.Items[:0], f.told
	for i, item := range f.Items {
		isKnown := i < told && err == nil
		switch seq := number(len(kept) + 1); {
		case item.Gone && isKnown && !allowExpunge:
			f.HasNews = true
		case item.Gone && isKnown:
			err = w.WriteExpunge(seq)
			f.told--
			continue
		case item.Gone:
			continue
		case item.Changed && isKnown:
			err = w.WriteMessageFlags(seq, uidOf(item.UID), namesOf(item.AllFlags))
		}
		item.Changed = false
		kept = append(kept, item)
	}
	f.Items = kept
	return err
}

// Idle watches before it looks, so that nothing slips between the two.
func (s *session) Idle(w *imapserver.UpdateWriter, stop <-chan struct{}) error {
	s.mu.Lock()
	changed, unwatch := s.desk.Watch()
	s.mu.Unlock()
	defer unwatch()
	for {
		s.mu.Lock()
		s.lookedAt = time.Time{}
		s.mu.Unlock()
		if err := s.Poll(w, true); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(message.SlowPoll):
		case <-stop:
			return nil
		}
	}
}

// span is the indexes from one up to, but without, another.
type span struct{ from, to int }

// spans returns where a set lies among the items that the client knows of.
func (f *selection) spans(set imap.NumSet) (spans []span) {
	if f.told == 0 {
		return nil
	}
	// A range may be given either way round, and 0 stands for the last (RFC 3501 section 9, seq-range).
	ordered := func(start, stop, last int64) (low, high int64) {
		start, stop = cmp.Or(start, last), cmp.Or(stop, last)
		return min(start, stop), max(start, stop)
	}
	switch set := set.(type) {
	case imap.SeqSet:
		for _, r := range set {
			low, high := ordered(int64(r.Start), int64(r.Stop), int64(f.told))
			spans = append(spans, span{int(low) - 1, int(high)})
		}
	case imap.UIDSet:
		for _, r := range set {
			low, high := ordered(int64(r.Start), int64(r.Stop), f.Items[f.told-1].UID)
			from, _ := f.Position(low)
			to, _ := f.Position(high + 1)
			spans = append(spans, span{from, min(to, f.told)})
		}
	}
	return spans
}

// indexes returns those of a set in order. An unknown UID is passed over, and an unknown sequence number refused.
func (f *selection) indexes(set imap.NumSet) (indexes []int, err error) {
	spans := f.spans(set)
	if _, bySeq := set.(imap.SeqSet); bySeq && (f.told == 0 || slices.ContainsFunc(spans, func(s span) bool { return s.to > f.told })) {
		return nil, bad("The folder has no message with that sequence number")
	}
	for _, s := range spans {
		for at := s.from; at < s.to; at++ {
			indexes = append(indexes, at)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes), nil
}
