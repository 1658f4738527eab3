package test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestBadInputNamesItsCause(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		with := func(fields J) J { return rig.Plus(rig.Note(), fields) }
		file := func(name, kind, data string) J {
			return with(J{"attachments": []J{{"filename": name, "content_type": kind, "data": data}}})
		}
		for _, c := range []struct {
			body        any
			status      int
			code, cause string
		}{
			{`{"to": [`, 400, "invalid_request", "not valid JSON"},
			{``, 400, "invalid_request", "required"},
			{`[]`, 422, "invalid_request", "expected object"},
			{strings.Repeat("[", 20_000), 400, "invalid_request", "depth"},
			{"{\"to\":[\"a@outside.test\"],\"subject\":\"\xff\",\"text\":\"b\"}", 400, "invalid_request", "UTF-8"},
			{with(J{"text": "a\x00b"}), 400, "invalid_request", "NUL"},
			{`{"to":[` + strings.Repeat("0,", 10_001) + `0]}`, 400, "invalid_request", "JSON values"},
			{with(J{"Subject": strings.Repeat("a", 3000)}), 422, "invalid_request", "body.Subject"},
			{with(J{"body": "hello"}), 422, "invalid_request", "body.body"},
			{with(J{"to": "a@outside.test"}), 422, "invalid_request", "body.to"},
			{with(J{"to": []string{}}), 400, "invalid_request", "recipient"},
			{with(J{"to": []string{"nobody"}}), 400, "invalid_recipient", "body.to[0]"},
			{with(J{"cc": []string{"a@outside.test, b@outside.test"}}), 400, "invalid_recipient", "body.cc[0]"},
			{with(J{"bcc": []string{"a@outside.test\r\nRCPT TO:<b@outside.test>"}}), 400, "invalid_recipient", "line break"},
			{with(J{"to": []string{"=?utf-8?q?a=0D=0Ab?= <a@outside.test>"}}), 400, "invalid_recipient", "control"},
			{with(J{"to": []string{strings.Repeat("a", 65) + "@outside.test"}}), 400, "invalid_recipient", "64"},
			{with(J{"to": []string{strings.Repeat("a", 321)}}), 422, "invalid_request", "320"},
			{with(J{"to": slices.Repeat([]string{"a@outside.test"}, 51)}), 400, "too_many_recipients", "51"},
			{with(J{"subject": "a\r\nBcc: b@outside.test"}), 400, "invalid_request", "line break"},
			{with(J{"subject": " "}), 400, "invalid_request", "subject"},
			{with(J{"text": ""}), 400, "invalid_request", "text"},
			{with(J{"reply_to": "a@outside.test\nX: y"}), 400, "invalid_request", "reply_to"},
			{with(J{"conversation_id": "a\nb"}), 400, "invalid_request", "conversation_id"},
			{with(J{"send_at": "2031-03-11T10:00:00"}), 422, "invalid_request", "send_at"},
			{file("a\r\nX: y", "text/plain", ""), 400, "invalid_attachment", "filename"},
			{file("a", "text/plain\r\nX: y", ""), 400, "invalid_attachment", "content_type"},
			{file("a", "text/plain", "not base64!"), 400, "invalid_attachment", "base64"},
			{file("a", "text/plain", base64.StdEncoding.EncodeToString(make([]byte, 10<<20+1))), 413, "payload_too_large", "attachment"},
		} {
			agent.Send(c.body).Refused(c.status, c.code).Has("error.message", c.cause)
		}
		agent.Post("/v1/agents", J{"email": strings.Repeat("a", 1<<20)}).Refused(413, "payload_too_large").Is("error.details.scope", "request_body")
		agent.With("Content-Type", "text/plain").Post(agent.Path+"/messages", rig.Note()).Refused(415, "unsupported_media_type")
		agent.Get("/v1/agents/a%00b").Refused(400, "invalid_request")
		agent.Get("/v1/agents?cursor=%ff").Refused(400, "invalid_request")
		agent.Get("/v1/nothing").Refused(404, "not_found")
		wantEqual(t, "Allow", agent.Put("/v1/agents", J{}).Refused(405, "method_not_allowed").Header.Get("Allow"), "GET, POST")
		wantEqual(t, "stored messages", g.Count(`SELECT COUNT(*) FROM messages`), 0)

		// These only look bad.
		agent.Send("\uFEFF{\r\n\"to\":[\"a@outside.test\"],\"subject\":\"C:\\\\u0000\",\"text\":\"b\",\"cc\":null}\r\n").Want(202)
	})
}
