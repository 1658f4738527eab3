package console

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/addressbook"
)

const formBytes = 1 << 20

// outcome is the result of an accepted form: a redirect with a notice or, if it has a secret or a
// report, the form's own page with those on top. It is kept as JSON, for a repeat of the form.
type outcome struct {
	To     string
	Notice notice
	Secret *secret
	Report *bulkReport
	Made   written

	Imported *addressbook.Report
}

// notice is one line at the top of the next page. Tone is a class of the stylesheet.
type notice struct{ Text, Tone string }

type secret struct{ Label, Value string }

func goTo(path, text string) outcome { return outcome{To: path, Notice: notice{text, "good"}} }

func reveal(path, label, value string) outcome {
	return outcome{To: path, Secret: &secret{label, value}}
}

// view makes a page for a principal, and action does what a form asks of it.
type (
	view[P principal]   = func(*visit, P) (screen, error)
	action[P principal] = func(*visit, P) (outcome, error)
)

// formRoute handles the posts of one form.
type formRoute[P principal] struct {
	*server
	maxBytes int
	// isMail is true for a form that makes a message.
	isMail bool
	// view renders the form's page again, if act is refused.
	view view[P]
	act  action[P]
	// permit refuses a sign-in that may not post the form.
	permit func(access.Identity) error
}

// post registers a form's handler, act. It acts once however often the same form arrives.
func post[P principal](s *server, path string, view view[P], act action[P]) {
	s.handle("POST "+path, formRoute[P]{s, formBytes, false, view, act, access.Identity.MayChange}.serve)
}

// postRevocation is post for a form that takes access away, which a suspended account may do too.
func postRevocation[P principal](s *server, path string, view view[P], act action[P]) {
	s.handle("POST "+path, formRoute[P]{s, formBytes, false, view, act, access.Identity.MayRevoke}.serve)
}

// postMail is post for a form that carries a whole message.
func postMail[P principal](s *server, path string, view view[P], act action[P]) {
	s.handle("POST "+path, formRoute[P]{s, send.MaxRequestBytes, true, view, act, access.Identity.MayChange}.serve)
}

// postDraft is post for a form that may carry files, and edits what is stored.
func postDraft[P principal](s *server, path string, view view[P], act action[P]) {
	s.handle("POST "+path, formRoute[P]{s, send.MaxRequestBytes, false, view, act, access.Identity.MayChange}.serve)
}

func (f formRoute[P]) serve(v *visit) error {
	err := f.resume(v)
	if fault.Unauthorized.Is(err) && !v.isFromScript() {
		return f.signInAgain(v)
	}
	if err != nil {
		return err
	}
	who, err := principalOf[P](f.server, v)
	if err == nil {
		err = f.readForm(v, f.maxBytes)
	}
	if err != nil {
		return err
	}
	result, err := f.actOnce(v, who)
	v.form.dropLogins()
	switch {
	case err != nil:
		v.problem = f.classify(v, err)
		return f.showAgain(v, who, outcome{})
	case result.Secret != nil || result.Report != nil || result.Imported != nil:
		return f.showAgain(v, who, result)
	}
	v.setFlash(result.Notice)
	return v.redirect(result.To)
}

func (f formRoute[P]) actOnce(v *visit, who P) (result outcome, err error) {
	if err := v.checkFormToken(); err != nil {
		return result, err
	}
	if err := f.permit(v.session.Identity); err != nil {
		return result, err
	}
	// A second click makes the browser drop the first request, which must still end and leave its answer.
	v.r = v.r.WithContext(context.WithoutCancel(v.ctx()))
	work := func() error {
		leave, err := f.Cores.Write(v.ctx(), v.accountID(), int(v.r.ContentLength))
		if err != nil {
			return err
		}
		defer leave()
		if err = f.catchUp(v, who); err == nil {
			result, err = f.act(v, who)
		}
		return err
	}
	if v.form.text("once") == "" {
		err = work()
		return result, err
	}
	undone := func() bool {
		v.replaces = result.Made
		return f.isUndone(v, result.Made)
	}
	// Going back renews a page's nonce and refills its fields, so a message is known by its contents alone.
	repeat, err := f.Sessions.Once(v.ctx(), v.cookie(sessionCookie), v.digest(!f.isMail), &result, undone, work)
	if repeat {
		result.Notice = notice{"That had been done a moment before, so it was not done again. " + result.Notice.Text, "info"}
	}
	return result, err
}

func (f formRoute[P]) showAgain(v *visit, who P, result outcome) error {
	shown, err := f.view(v, who)
	switch {
	case err == nil:
		return f.render(v, shown, result)
	case v.problem != nil:
		return f.render(v, errorScreen(v.problem), result)
	}
	// A secret cannot be shown later, so it is shown even without its page.
	return f.render(v, screen{"blank", "Done", nil}, result)
}

// signInAgain answers a form whose sign-in has ended. It asks for a key on a page that carries what
// was typed, and then shows the form again. It never acts: the person may no longer want that.
func (f formRoute[P]) signInAgain(v *visit) error {
	if f.readForm(v, formBytes) != nil {
		return v.askToSignIn()
	}
	key := v.form.text("sign_in_key")
	for _, name := range []string{"sign_in_key", "password", "form_token"} {
		v.form.values.Del(name)
	}
	v.form.dropLogins()
	var err error = fault.Unauthorized.New("your sign-in has ended, so nothing was done")
	if key != "" {
		err = f.signInWith(v, key)
	}
	if err != nil {
		v.problem = f.classify(v, err)
		return f.render(v, screen{"sign-in-again", "Sign in", keptForm{v.r.URL.RequestURI(), v.form.values}}, outcome{})
	}
	who, err := principalOf[P](f.server, v)
	if err != nil {
		return err
	}
	v.problem = fault.Conflict.New("you are signed in again. Nothing has been done yet: check this, and send it once more")
	return f.showAgain(v, who, outcome{})
}

// keptForm is a form on its way through a sign-in.
type keptForm struct {
	Action string
	Fields map[string][]string
}

func (v *visit) checkFormToken() error {
	if subtle.ConstantTimeCompare([]byte(v.form.text("form_token")), []byte(v.session.FormToken)) != 1 {
		return fault.Forbidden.New("this form does not belong to the present sign-in, so nothing was done; check it, and send it once more")
	}
	return nil
}

// digest identifies a posted form by its address and contents, and perhaps by its page's nonce.
func (v *visit) digest(withNonce bool) string {
	values := maps.Clone(v.form.values)
	if !withNonce {
		values.Del("once")
		values.Del("completion") // A reply changes this on its own page.
	}
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, v.r.URL.Path, values.Encode(), v.form.files)
	return hex.EncodeToString(sum.Sum(nil))
}

// idempotencyKey has a send recorded in its own transaction too, so that it is safe to repeat even
// if the server died before it could answer.
func (v *visit) idempotencyKey() idempotency.Key {
	if v.form.text("once") == "" {
		return idempotency.Key{}
	}
	return idempotency.NewKey("console "+v.digest(true)+v.replaces.MessageID+v.replaces.DraftID, "console", nil)
}

func (v *visit) redirect(to string) error {
	status := http.StatusSeeOther
	if v.isFromScript() {
		status = http.StatusNoContent // fetch would follow a 303 itself, so let the script navigate.
	}
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(status)
	return nil
}
