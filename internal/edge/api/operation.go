package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

const defaultBodyBytes = 1 << 20

// audience says which keys may call an operation. P is the principal that its handler receives, such
// as access.Owner.
type audience[P any] struct {
	scope string // x-key-scope in the OpenAPI document
	admit func(access.Identity) (P, error)
}

var (
	everyone  = audience[struct{}]{scope: "none"}
	anyKey    = audience[access.Caller]{"agent", access.Identity.Caller}
	selves    = audience[access.Caller]{"agent", access.Identity.Self}
	reviewers = audience[access.Reviewer]{"account", access.Identity.Reviewer}
	owners    = audience[access.Owner]{"account", access.Identity.Owner}
	operator  = audience[access.Operator]{"admin", access.Identity.Operator}
)

// operation describes a route.
type operation struct {
	id, route, summary string
	status             int // the status on success; 200 if zero
	bodyBytes          int // the largest body; defaultBodyBytes if zero
	bodyValues         int // the most JSON values in it; maxJSONValues if zero
	// orNothing describes the 204 that answers if the handler returns a nil pointer.
	orNothing string
	// orExisting describes the 200 that answers in place of a 201 if the handler sets existed in the request's state.
	orExisting string
	// onlyReads marks an operation that changes nothing although its method is not GET.
	onlyReads bool
	// chooses marks an operation that takes filters, or might be thought to, although it has no cursor.
	chooses bool
	// revokes marks an operation that takes access away, or lists what can be taken away. Neither a
	// suspension nor max_reads_minute, which a leaked key can use up, stands in its way.
	revokes bool
}

// permit refuses a key that may not make the operation's change.
func (op operation) permit(identity access.Identity) error {
	switch {
	case op.onlyReads || strings.HasPrefix(op.route, "GET "):
		return nil
	case op.revokes:
		return identity.MayRevoke()
	}
	return identity.MayChange()
}

type reply[O any] struct {
	Status int
	Body   O
}

// handle registers an operation. It checks the key before reading the body, so that an
// unauthenticated client cannot use up the intake budget.
func handle[P, I, O any](s *server, who audience[P], op operation, run handler[P, I, O]) {
	method, path, _ := strings.Cut(op.route, " ")
	op.status, op.bodyBytes = cmp.Or(op.status, http.StatusOK), cmp.Or(op.bodyBytes, defaultBodyBytes)
	_, hasBody := reflect.TypeFor[I]().FieldByName("Body")
	spec := huma.Operation{
		OperationID: op.id, Method: method, Path: path, Summary: op.summary, DefaultStatus: op.status,
		Tags: []string{tagOf(path)}, Extensions: map[string]any{"x-key-scope": who.scope},
		MaxBodyBytes: -1, BodyReadTimeout: -1, // readBody enforces both limits.
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			r, w := humago.Unwrap(ctx)
			known := filtersOf(ctx.Operation(), op.chooses)
			if known == nil {
				nameUnknownParameters(w, r, ctx.Operation())
			}
			err := who.authenticate(s, r, op)
			if err == nil && !op.revokes {
				err = s.countRead(w, r)
			}
			if err == nil && hasBody {
				var release func()
				release, err = s.readBody(w, r, op.bodyBytes)
				defer release()
			}
			if err == nil {
				err = s.serve(ctx, known, cmp.Or(op.bodyValues, maxJSONValues), next)
			}
			if err != nil {
				s.fail(w, r, err)
			}
		}},
	}
	if who.admit != nil {
		spec.Security = []map[string][]string{{"bearer": {}}}
	}
	huma.Register(s.api, spec, func(ctx context.Context, input *I) (*reply[O], error) {
		principal, _ := stateOf(ctx).principal.(P)
		output, err := run(ctx, principal, input)
		if err != nil {
			return nil, huma.ErrorWithHeaders(s.translate(ctx, err))
		}
		if result, ok := any(output).(send.SendResult); ok && !result.Final() {
			return &reply[O]{http.StatusAccepted, output}, nil
		}
		if op.orNothing != "" && reflect.ValueOf(output).IsNil() {
			return &reply[O]{http.StatusNoContent, output}, nil
		}
		if stateOf(ctx).existed {
			return &reply[O]{http.StatusOK, output}, nil
		}
		return &reply[O]{op.status, output}, nil
	})
	if op.orExisting != "" {
		item := s.api.OpenAPI().Paths[path]
		responses := cmp.Or(item.Post, item.Put).Responses
		responses["200"] = &huma.Response{Description: op.orExisting, Content: responses["201"].Content}
	}
	if op.orNothing != "" {
		s.api.OpenAPI().Paths[path].Post.Responses["204"] = &huma.Response{Description: op.orNothing}
	}
	// A send that is not final answers 202, and huma documents only one success status by itself.
	if _, sends := any(*new(O)).(send.SendResult); sends {
		responses := s.api.OpenAPI().Paths[path].Post.Responses
		responses["202"] = &huma.Response{Description: "Accepted, scheduled or held", Content: responses["200"].Content}
	}
}

// serve checks and answers a request in its place at the cores. After an error nothing has been written.
func (s *server) serve(ctx huma.Context, known filters, maxValues int, next func(huma.Context)) error {
	r, _ := humago.Unwrap(ctx)
	leave, err := s.enter(r)
	if err != nil {
		return err
	}
	defer leave()
	state := stateOf(r.Context())
	state.leaveCores = leave
	err = cmp.Or(intake.CheckText("body", state.body), checkJSON(state.body, maxValues))
	if err == nil && known != nil {
		err = s.checkFilters(r, ctx.Operation(), known)
	}
	if err == nil {
		next(ctx)
	}
	return err
}

func tagOf(path string) string {
	segments := strings.Split(path, "/")
	if segments[1] == "admin" {
		return "admin"
	}
	if len(segments) > 4 && slices.Contains([]string{"messages", "claims", "drafts", "contacts"}, segments[4]) {
		return segments[4]
	}
	return segments[2]
}

func (who audience[P]) authenticate(s *server, r *http.Request, op operation) error {
	if who.admit == nil {
		return nil
	}
	state := stateOf(r.Context())
	identity, err := s.Keys.Authenticate(r.Context(), BearerToken(r))
	if r.Header.Get(intake.ModelHeader) != "" {
		identity = identity.ForModel()
	}
	if err == nil {
		state.principal, err = who.admit(identity)
	}
	state.caller, _ = identity.Self()
	if err == nil {
		err = op.permit(identity)
	}
	if err == nil {
		err = state.takePlace(s.byAccount)
	}
	return err
}

// BearerToken returns the key in a request's Authorization header, or "".
func BearerToken(r *http.Request) string {
	if words := strings.Fields(r.Header.Get("Authorization")); len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		return words[1]
	}
	return ""
}

// Idempotent is the input of a request that is safe to repeat.
type Idempotent struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"Repeating a request with the same key returns its first answer."`
}

func (i Idempotent) idempotencyKey(ctx context.Context) idempotency.Key {
	return i.idempotencyKeyWith(ctx, nil)
}

// idempotencyKeyWith also ties the key to a query, for a request whose query says what to do.
func (i Idempotent) idempotencyKeyWith(ctx context.Context, query url.Values) idempotency.Key {
	state := stateOf(ctx)
	target := state.request.Method + " " + strings.ToLower(state.request.URL.Path)
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	return idempotency.NewKey(i.IdempotencyKey, target, state.body)
}

// Confirmed is the input of a deletion that requires ?confirm=DELETE.
type Confirmed struct {
	Confirm string `query:"confirm" enum:"DELETE" required:"true"`
}

type deleteByID struct {
	IDPath
	Confirmed
}

// DeletedByID answers a deletion.
type DeletedByID struct {
	Deleted bool   `json:"deleted"`
	ID      string `json:"id"`
}
