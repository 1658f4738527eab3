package test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/postmeter/postmeter/test/rig"
)

// consoleUser uses the console as a browser without script does, on each server in turn.
type consoleUser struct {
	g         *Gateway
	client    *http.Client
	turn      int
	formToken string
	header    http.Header
}

// consolePage is an answer of the console, with the links and forms in it.
type consolePage struct {
	g       *Gateway
	request string
	status  int
	header  http.Header
	body    string
	links   []string
	// forms holds, by action, what each form would post untouched.
	forms map[string]url.Values
}

func newConsoleUser(g *Gateway) *consoleUser {
	jar, _ := cookiejar.New(nil)
	return &consoleUser{g: g, header: http.Header{}, client: &http.Client{
		Jar: jar, Timeout: 2 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func signInToConsole(g *Gateway, key string) *consoleUser {
	g.T.Helper()
	u := newConsoleUser(g)
	u.post("/sign-in", "key", key).want(303)
	u.formToken = u.get("/keys").forms["/sign-out"].Get("form_token")
	return u
}

func (u *consoleUser) get(path string) consolePage {
	u.g.T.Helper()
	return u.do(http.MethodGet, path, "")
}

// post sends names and values in turn, with the sign-in's form token.
func (u *consoleUser) post(path string, fields ...string) consolePage {
	u.g.T.Helper()
	return u.submit(path, url.Values{}, fields...)
}

func (u *consoleUser) submit(path string, form url.Values, fields ...string) consolePage {
	u.g.T.Helper()
	values, _ := url.ParseQuery(form.Encode())
	values.Set("form_token", u.formToken)
	for i := 0; i < len(fields); i += 2 {
		values.Set(fields[i], fields[i+1])
	}
	return u.do(http.MethodPost, path, values.Encode())
}

// fill opens a page and posts one of its forms with some fields changed.
func (u *consoleUser) fill(page, action string, fields ...string) consolePage {
	u.g.T.Helper()
	form, found := u.get(page).want(200).forms[action]
	if !found {
		u.g.T.Fatalf("%s has no form for %s", page, action)
	}
	return u.submit(action, form, fields...)
}

func (u *consoleUser) do(method, path, body string) consolePage {
	u.g.T.Helper()
	u.turn++
	request, err := http.NewRequest(method, "http://"+u.g.Servers[u.turn%len(u.g.Servers)].HTTP()+path, strings.NewReader(body))
	rig.Check(u.g.T, err)
	request.Header = u.header.Clone()
	request.Header.Set("Content-Type", cmp.Or(u.header.Get("Content-Type"), "application/x-www-form-urlencoded"))
	answer, err := u.client.Do(request)
	rig.Check(u.g.T, err)
	defer func() { _ = answer.Body.Close() }()
	p := consolePage{g: u.g, request: method + " " + path, status: answer.StatusCode, header: answer.Header, forms: map[string]url.Values{}}
	if answer.Header.Get("Content-Type") != "text/event-stream" {
		content, err := io.ReadAll(answer.Body)
		rig.Check(u.g.T, err)
		p.body = string(content)
	}
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
		p.readDocument()
	}
	return p
}

func htmlAttribute(node *html.Node, name string) (value string, present bool) {
	for _, attribute := range node.Attr {
		if attribute.Key == name {
			return attribute.Val, true
		}
	}
	return "", false
}

// wayBack is the parameter that names the list to return to. Crawling leaves it out, to see each page once.
var wayBack = regexp.MustCompile(`[?&]back=[^&]*`)

func (p *consolePage) readDocument() {
	document, err := html.Parse(strings.NewReader(p.body))
	rig.Check(p.g.T, err)
	for node := range document.Descendants() {
		for _, name := range []string{"href", "src", "data-changes"} {
			if link, _ := htmlAttribute(node, name); strings.HasPrefix(link, "/") {
				link, _, _ = strings.Cut(link, "#")
				p.links = append(p.links, wayBack.ReplaceAllString(link, ""))
			}
		}
		if method, _ := htmlAttribute(node, "method"); method == "post" {
			action, _ := htmlAttribute(node, "action")
			p.forms[action] = untouchedFields(node)
		}
	}
}

func untouchedFields(form *html.Node) url.Values {
	values, buttons := url.Values{}, 0
	for field := range form.Descendants() {
		name, named := htmlAttribute(field, "name")
		value, hasValue := htmlAttribute(field, "value")
		kind, _ := htmlAttribute(field, "type")
		_, checked := htmlAttribute(field, "checked")
		_, selected := htmlAttribute(field, "selected")
		if !hasValue && field.FirstChild != nil {
			value = field.FirstChild.Data
		}
		if !hasValue && kind == "checkbox" {
			value = "on"
		}
		if field.Type == html.ElementNode && field.Data == "button" {
			if buttons++; buttons > 1 {
				continue // Only the one that is pressed is posted.
			}
		}
		switch {
		case selected:
			name, _ = htmlAttribute(field.Parent, "name")
			values.Add(name, value)
		case named && field.Data != "select" && (kind != "checkbox" || checked):
			values.Add(name, value)
		}
	}
	return values
}

func (p consolePage) want(status int, parts ...string) consolePage {
	p.g.T.Helper()
	_, content, _ := strings.Cut(p.body, "<main")
	if p.status != status {
		p.g.T.Fatalf("want %d from %s, got %d: %.2000s", status, p.request, p.status, strings.Join(strings.Fields(content), " "))
	}
	wantContains(p.g.T, content, parts...)
	return p
}

// leadsTo ends the test unless the answer redirects below a path, and returns where to.
func (p consolePage) leadsTo(prefix string) string {
	p.g.T.Helper()
	wantPrefix(p.g.T, p.want(303).header.Get("Location"), prefix)
	return p.header.Get("Location")
}

// crawl returns every page that can be reached by links from the first.
func (u *consoleUser) crawl(first string) map[string]consolePage {
	u.g.T.Helper()
	pages := map[string]consolePage{}
	for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen || strings.HasPrefix(queue[0], "/assets/") || queue[0] == "/docs" || queue[0] == "/sign-in" {
			continue
		}
		p := u.get(queue[0])
		if p.status == http.StatusSeeOther {
			queue = append(queue, p.header.Get("Location"))
		} else {
			queue = append(queue, p.want(200).links...)
		}
		pages[queue[0]] = p
	}
	return pages
}
