package protection

import "slices"

// Stops reports whether any mail can be held or blocked.
func (d Direction) Stops() bool { return d.Gate.stops() || d.Scan.IsOn() }

func (g Gate) stops() bool { return g.Policy != Open && (g.Action == Review || g.Action == Block) }

// Loosens names a setting by which mail that was held or blocked before could now get further. It returns "" if there is none.
func (p Protection) Loosens(before Protection) string {
	switch {
	case p.Inbound.Gate.loosens(before.Inbound.Gate):
		return "the inbound gate"
	case p.Outbound.Gate.loosens(before.Outbound.Gate):
		return "the outbound gate"
	case p.Inbound.Scan.AtLeast(before.Inbound.Scan) != p.Inbound.Scan:
		return "the inbound scan"
	case p.Outbound.Scan.AtLeast(before.Outbound.Scan) != p.Outbound.Scan:
		return "the outbound scan"
	case p.Holds.loosens(before.Holds):
		return "the expiry of holds"
	}
	return ""
}

func (g Gate) loosens(before Gate) bool {
	switch {
	case !before.stops():
		return false
	case !g.stops(), before.Action == Block && g.Action != Block:
		return true
	case g.Policy == Allowlist && len(g.Allowlist) == 0:
		return false
	}
	isNew := func(entry string) bool { return !before.lists(entry) && !before.listsAddress(entry) }
	return g.Policy != before.Policy || slices.ContainsFunc(g.Allowlist, isNew)
}

// loosens reports whether a hold is likelier to go through unseen than it was before.
func (h Holds) loosens(before Holds) bool {
	silenced := h.SuppressNotifications && !before.SuppressNotifications
	return h.ApprovesOnExpiry() && (!before.ApprovesOnExpiry() || h.TTL() < before.TTL() || silenced)
}
