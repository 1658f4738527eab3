package grant

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

const (
	day = 24 * time.Hour
	// refreshGrace is how long a refresh token still works once it has been replaced. RFC 9700 section 4.14.2 has
	// no grace, but the processes of one MCP client each keep a copy of the token, and may be idle over a weekend.
	refreshGrace = 7 * day
)

// moment is a time in Unix microseconds. No two rotations of a grant share one.
type moment int64

func (m moment) time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// family is all the tokens of one grant. It takes both its name, which is in every refresh token and is stored only as a
// hash, and the stored salt to derive them. So any server can recognise each, and give the newest again, with no record of it.
type family struct {
	name, salt string
}

// familyOf returns the part of a refresh token that stays the same when it rotates.
func familyOf(refreshToken string) string {
	name, _, _ := strings.Cut(refreshToken, ".")
	return name
}

// tokens returns those of the rotation at a moment, as they stand now.
func (f family) tokens(issued moment, now time.Time) Tokens {
	prefix := f.name + "." + strconv.FormatInt(int64(issued), 10)
	derive := func(purpose string) string {
		mac := hmac.New(sha256.New, []byte(f.salt))
		mac.Write([]byte(purpose + " " + prefix))
		return hex.EncodeToString(mac.Sum(nil))
	}
	age := max(0, now.Sub(issued.time()))
	return Tokens{
		Access: access.TokenPrefix + derive("access"), Refresh: prefix + "." + derive("refresh"),
		Type: "Bearer", ExpiresIn: int((accessLifetime - age) / time.Second), Scope: Scope,
	}
}

// issued returns when a refresh token was issued, and whether it is one of the family's.
func (f family) issued(token string) (moment, bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(token, f.name+"."), ".")
	at, err := strconv.ParseInt(digits, 10, 64)
	return moment(at), err == nil && same(token, f.tokens(moment(at), time.Time{}).Refresh)
}

// rotations says when a grant's refresh tokens were replaced, oldest first. It has only the last rotation
// of each day, so it stays short however often they are, and a token's grace ends up to a day late.
type rotations []moment

func (r rotations) newest() moment {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1]
}

// pastGrace counts the rotations whose grace has ended.
func (r rotations) pastGrace(now time.Time) int {
	count, _ := slices.BinarySearch(r, moment(now.Add(-refreshGrace).UnixMicro()))
	return count
}

// outlived reports whether the token that was issued at a moment was replaced longer ago than the grace.
func (r rotations) outlived(issued moment, now time.Time) bool {
	past := r.pastGrace(now)
	return past > 0 && issued < r[past-1]
}

// next adds a rotation. Of those past their grace it keeps the last, which rules out all that the others did.
func (r rotations) next(now time.Time) rotations {
	at := max(moment(now.UnixMicro()), r.newest()+1)
	kept := slices.DeleteFunc(slices.Clone(r[max(0, r.pastGrace(now)-1):]), func(earlier moment) bool {
		return earlier.time().Truncate(day).Equal(at.time().Truncate(day))
	})
	return append(kept, at)
}
