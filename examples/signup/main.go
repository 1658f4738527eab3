// Command signup registers at a site that emails a one-time code: it makes an address, waits for the
// mail and enters the code. The site is taken to have the forms POST /signup (email) and POST /verify
// (email, code).
//
//	POSTMETER_URL=http://127.0.0.1:8080 POSTMETER_KEY=pm_acct_... go run ./examples/signup https://shop.example shop.example
package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

type gateway struct {
	url, key string
	http     *http.Client
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: signup SITE_URL SENDER_DOMAIN")
	}
	g := gateway{
		url:  strings.TrimRight(cmp.Or(strings.TrimSpace(os.Getenv("POSTMETER_URL")), "http://127.0.0.1:8080"), "/"),
		key:  strings.TrimSpace(os.Getenv("POSTMETER_KEY")),
		http: &http.Client{Timeout: 3 * time.Minute},
	}
	email, err := g.signUp(strings.TrimRight(os.Args[1], "/"), os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Signed up as", email)
}

func (g gateway) signUp(site, sender string) (email string, err error) {
	// A new address has no older code in its inbox to be mistaken for this one.
	if email, err = g.newAgent(); err != nil {
		return "", err
	}
	if err := g.submit(site+"/signup", url.Values{"email": {email}}); err != nil {
		return "", err
	}
	code, err := g.awaitCode(email, sender)
	if err != nil {
		return "", err
	}
	return email, g.submit(site+"/verify", url.Values{"email": {email}, "code": {code}})
}

func (g gateway) newAgent() (email string, err error) {
	var info struct {
		SharedDomain string `json:"shared_domain"`
	}
	if err := g.call(http.MethodGet, "/v1/info", nil, &info); err != nil {
		return "", err
	}
	agent := struct {
		Email string `json:"email"`
	}{"signup-" + strings.ToLower(rand.Text()[:10]) + "@" + info.SharedDomain}
	return agent.Email, g.call(http.MethodPost, "/v1/agents", agent, &struct{}{})
}

// awaitCode has no race to lose: mail that came before the wait began is returned at once.
func (g gateway) awaitCode(email, sender string) (string, error) {
	messages := "/v1/agents/" + url.PathEscape(email) + "/messages"
	for {
		var unread struct{ Items []struct{ ID string } }
		if err := g.call(http.MethodGet, messages+"?wait=120&limit=1&from="+url.QueryEscape(sender), nil, &unread); err != nil {
			return "", err
		}
		if len(unread.Items) == 0 {
			return "", errors.New("no code came within two minutes")
		}
		// Fetching marks it read, so after a welcome without a code the loop waits for the next message.
		var message struct{ Parsed struct{ Codes []string } }
		if err := g.call(http.MethodGet, messages+"/"+unread.Items[0].ID, nil, &message); err != nil {
			return "", err
		}
		if codes := message.Parsed.Codes; len(codes) > 0 {
			return codes[0], nil
		}
	}
}

func (g gateway) submit(form string, fields url.Values) error {
	response, err := g.http.PostForm(form, fields)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answered %s", form, response.Status)
	}
	return nil
}

func (g gateway) call(method, path string, body, answer any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, g.url+path, &payload) //nolint:gosec // the user names their own server
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+g.key)
	request.Header.Set("Content-Type", "application/json")
	response, err := g.http.Do(request) //nolint:gosec // as above
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		var failure struct {
			Error struct{ Code, Message string }
		}
		_ = json.NewDecoder(response.Body).Decode(&failure) // a proxy's error has only its status
		return fmt.Errorf("%d %s: %s", response.StatusCode, failure.Error.Code, failure.Error.Message)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
