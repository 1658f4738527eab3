package app

import (
	"io"
	"text/template"

	"github.com/postmeter/postmeter/internal/core/account"
)

var welcomeText = template.Must(template.New("welcome").Parse(`
Postmeter has made its first account and agent. Save the keys: they are shown only this once.

  Agent        {{.AgentEmail}}
  Account key  {{.AccountKey}}
{{- if .AdminKey}}
  Admin key    {{.AdminKey}}
{{- end}}

Send the agent its first email:

  curl -sS {{.Messages}} -H 'Authorization: Bearer {{.AccountKey}}' -H 'Content-Type: application/json' -d '{"to":["{{.AgentEmail}}"],"subject":"Hello","text":"It works."}'

Then look in its inbox:

  curl -sS {{.Messages}} -H 'Authorization: Bearer {{.AccountKey}}'

`))

func welcome(w io.Writer, first *account.FirstStart, baseURL string) error {
	return welcomeText.Execute(w, struct {
		*account.FirstStart
		Messages string
	}{first, baseURL + "/v1/agents/" + first.AgentEmail + "/messages"})
}
