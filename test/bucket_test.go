package test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func inBucket(b *rig.Bucket, options string) rig.Options {
	return rig.Options{Flags: []string{"--content-url", b.URL(options)}}
}

// eachWithBucket runs a test on both databases, each with a bucket of its own.
func eachWithBucket(t *testing.T, options string, test func(*testing.T, *Gateway, *rig.Bucket)) {
	t.Parallel()
	for name, on := range map[string]func(*testing.T, rig.Options) *Gateway{"sqlite": rig.OnSQLite, "postgres": rig.OnPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.NewBucket(t)
			test(t, on(t, inProcesses(inBucket(b, options))), b)
		})
	}
}

func bytesInDatabase(g *Gateway) int {
	return g.Count(`SELECT (SELECT COALESCE(SUM(length(first_chunk)), 0) FROM contents) + (SELECT COALESCE(SUM(length(data)), 0) FROM content_chunks)`)
}

func contentCommand(t *testing.T, g *Gateway, code int, words ...string) string {
	t.Helper()
	return operate(t, code, g.Servers[0].Env, slices.Concat(words, g.Servers[0].Flags)...)
}

// sweep moves the clock until every server has begun a sweep and then another, so that one has ended.
func sweep(g *Gateway) {
	for range 2 * len(g.Servers) {
		mark := g.Count(`SELECT mark FROM content_bucket`)
		rig.Eventually(g.T, "a sweep begins", func() bool {
			g.Advance(2 * time.Second)
			return g.Count(`SELECT mark FROM content_bucket`) > mark
		})
	}
}

func TestMailMovesIntoSeaweedFSAndIsUsedFromThere(t *testing.T) {
	t.Parallel()
	b, g := rig.StartSeaweedFS(t), rig.OnPostgres(t, usual)
	file := noise(2_000_000)
	raw := withFile("Before", "a.bin", "application/pdf", file)
	agent := g.NewAgent(nil)
	before := agent.Receive(raw)
	wantFile := func(of rig.Agent, id string) {
		t.Helper()
		wantEqual(t, "the file", string(g.As("").Get(downloadPath(t, of, id, 0)).Want(200).Body) == string(file), true)
		part := g.As("").With("Range", "bytes=1500000-1500009").Get(downloadPath(t, of, id, 0)).Want(206)
		wantEqual(t, "a range", string(part.Body), string(file[1_500_000:][:10]))
	}
	const small = 70
	rig.Together(small, func(i int) string {
		return g.Deliver("a@sender.test", rig.Letter(fmt.Sprint("Small ", i), 0), agent.Email)
	})

	// Each server learns to read the bucket before any writes to it.
	for _, options := range []string{"&write=off", ""} {
		wantEqual(t, "objects before a server may write", len(b.Objects()), 0)
		for _, s := range g.Servers {
			s.Stop()
			s.Flags = append(s.Flags, "--content-url", b.URL(options))
			s.Start()
			wantFile(agent, before)
		}
	}
	rig.Eventually(t, "the database has given up its bytes", func() bool {
		agent.Message(before).Is("raw_message", []byte(raw))
		return bytesInDatabase(g) == 0
	})
	awaitLog(t, g, "all mail is in the bucket")
	wantContains(t, g.Log(), `"msg":"moving mail to the bucket","moved":0,"left":71`)
	b.Await(small + 1)

	colleague := g.NewAgent(nil)
	attachment := J{"filename": "a.bin", "content_type": "application/pdf", "data": base64.StdEncoding.EncodeToString(file)}
	sent := agent.Queue(rig.Plus(rig.Note("reader@outside.test", colleague.Email), J{"attachments": []J{attachment}}))
	wantFile(colleague, colleague.AwaitInbox(1).Str("items.0.id"))
	agent.Await(sent, "delivery_status", "sent")
	wantContains(t, string(agent.Get("/v1/account/export").Want(200).Body), base64.StdEncoding.EncodeToString([]byte(raw)))
	wantEqual(t, "bytes in the database", bytesInDatabase(g), 0)
	wantContains(t, contentCommand(t, g, 0, "content", "status"), "0 email(s) are in the database and 72 in the bucket")
	wantContains(t, contentCommand(t, g, 0, "content", "verify"), "All 73 message(s) are whole")
	wantContains(t, contentCommand(t, g, 0, "doctor"), "ok    bucket: s3://mail/in/a folder can be written")

	wrongKey := strings.Replace(b.URL(""), "of-the-bucket", "guessed", 1)
	for _, command := range []string{"doctor", "serve"} {
		output := operate(t, 1, nil, slices.Concat([]string{command}, g.Servers[0].Flags, []string{"--content-url", wrongKey})...)
		wantContains(t, output, "SignatureDoesNotMatch")
		wantLacks(t, output+g.Log(), "s3cr")
	}

	b.Put(path.Dir(b.Objects()[0])+"/"+g.Now().Format("20060102T150405Z")+"-0000000000000000-0000000000000000.eml", []byte("an orphan"))
	agent.Delete("/v1/account" + forGood).Want(200)
	g.Advance(time.Hour)
	b.Await(small + 2)
	g.Advance(7 * day)
	b.Await(1)
	wantFile(colleague, colleague.AwaitInbox(1).Str("items.0.id"))
}

func TestABucketThatIsDownRefusesAndLosesNothing(t *testing.T) {
	eachWithBucket(t, "", func(t *testing.T, g *Gateway, b *rig.Bucket) {
		agent := g.NewAgent(nil)
		stored := agent.Receive(rig.Letter("Before", 0))
		once, scheduled := agent.With("Idempotency-Key", "once"), inAnHour(g)
		later := once.Post(agent.Path+"/messages", scheduled).Want(202).Str("message_id")

		b.Misbehave(rig.SlowDown)
		once.Post(agent.Path+"/messages", scheduled).Want(202).Is("message_id", later)
		agent.Send(rig.Note()).Refused(503, "limits_unavailable").Has("error.message", "bucket")
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("During", 0), agent.Email), "451 4.3.0")
		agent.Get(agent.MessagePath(stored)).Refused(503, "limits_unavailable")
		agent.Get("/api/health").Want(503)
		g.Servers[0].Kill()
		g.Servers[0].Start()
		g.Advance(2 * time.Hour)
		awaitLog(t, g, "could not begin a delivery")
		agent.List("").Items(1).Is("items.0.read_status", "unread")

		b.Misbehave(nil)
		rig.Eventually(t, "it is healthy", func() bool { return agent.Get("/api/health").Status == 200 })
		agent.Message(stored)
		agent.Await(later, "delivery_status", "sent")
		g.Relay.Await(1)
		agent.Account.Uses("messages_month", 1)
	})
}

func TestOnlyObjectsThatNothingNeedsAreDeleted(t *testing.T) {
	eachWithBucket(t, "&keep=48h", func(t *testing.T, g *Gateway, b *rig.Bucket) {
		agent := g.NewAgent(J{"max_messages_month": 1})
		kept, purged := agent.Receive(rig.Letter("Kept", 0)), agent.Receive(rig.Letter("Purged", 0))
		agent.Send(rig.Note(agent.Email)).Want(200)
		agent.Send(rig.Note()).OverCap("messages_month", 1, 1)
		wantEqual(t, "objects after a refusal", len(b.Objects()), 3)
		b.Put(path.Dir(b.Objects()[0])+"/0 not ours.eml", []byte("left here by a person"))
		purge(agent, purged)

		// The bucket takes an object, but its answer never arrives.
		b.Misbehave(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, ".eml") {
				store.ServeHTTP(w, r)
				return
			}
			store.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("Orphan", 0), agent.Email), "451")
		b.Misbehave(nil)
		sweep(g)
		wantEqual(t, "objects while the orphan is young", len(b.Objects()), 5)
		g.Advance(time.Hour)
		b.Await(4)
		g.Advance(2 * day)
		b.Await(3)
		agent.Message(kept)
		wantContains(t, contentCommand(t, g, 0, "content", "verify"), "All 3 message(s) are whole")
	})
}

func TestAnUploadThatWasSweptIsNotAccepted(t *testing.T) {
	eachWithBucket(t, "", func(t *testing.T, g *Gateway, b *rig.Bucket) {
		agent := g.NewAgent(nil)
		resume := make(chan struct{})
		b.Misbehave(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, ".eml") {
				store.ServeHTTP(w, r)
				return
			}
			store.ServeHTTP(httptest.NewRecorder(), r)
			select {
			case <-resume:
				w.Header().Set("ETag", `"stored"`)
			case <-r.Context().Done():
			}
		})
		reply := make(chan string)
		go func() { reply <- g.Deliver("a@sender.test", rig.Letter("Frozen", 0), agent.Email) }()
		b.Await(1)
		g.Advance(time.Hour)
		b.Await(0)
		close(resume)
		wantPrefix(t, <-reply, "451")
		agent.List("").Items(0)
	})
}

func TestARestoredCopyDeletesNothingOfItsOriginal(t *testing.T) {
	t.Parallel()
	b := rig.NewBucket(t)
	g := rig.OnSQLite(t, inBucket(b, ""))
	agent := g.NewAgent(nil)
	early := agent.Receive(rig.Letter("In the backup", 0))
	options := inBucket(b, "")
	options.Unstarted = true
	drill := rig.OnSQLite(t, options)
	rig.Check(t, os.Mkdir(drill.DataDir, 0o700))
	wantContains(t, operate(t, 0, nil, "backup", "--data", g.DataDir, filepath.Join(drill.DataDir, "postmeter.db")), "does not hold the 1 email(s) in the bucket")
	late := agent.Receive(rig.Letter("After the backup", 0))
	sweep(g)

	drill.StartAll()
	inDrill := agent
	inDrill.G = drill
	inDrill.Message(early)
	drill.Advance(day)
	sweep(drill)
	agent.Message(late)
	wantContains(t, contentCommand(t, drill, 0, "doctor"), "warn  bucket: another copy of this database")

	// With the original gone for a week, what only it knew is an orphan.
	g.Admin.Get("/admin/v1/audit").Is("ok", true)
	drill.Advance(7 * day)
	b.Await(1)
	inDrill.Message(early)
}

func TestCopyLeavesMailInItsBucket(t *testing.T) {
	t.Parallel()
	b := rig.NewBucket(t)
	options := inBucket(b, "")
	options.Unstarted, options.Flags = true, append(options.Flags, withWebhooks.Flags...)
	small, large := rig.OnSQLite(t, options), rig.OnPostgres(t, options)
	small.StartAll()
	kept := settleIn(small)
	small.Servers[0].Stop()
	storage := []string{"--dns", small.DNS.Addr, "--database-url", large.DatabaseURL}
	wantContains(t, operate(t, 0, nil, append([]string{"copy", "--data", small.DataDir}, storage...)...), "3 email(s) stay in the bucket")

	serve := append([]string{"serve", "--http", "127.0.0.1:0", "--smtp", "off"}, storage...)
	wantContains(t, operate(t, 1, nil, serve...), "keeps mail in a bucket")
	wantContains(t, operate(t, 1, []string{"POSTMETER_CONTENT_URL=" + rig.NewBucket(t).URL("")}, serve...), "does not hold this installation's mail")
	large.StartAll()
	kept.checkIn(t, large)
}

func TestVerifyNamesWhatIsDamaged(t *testing.T) {
	t.Parallel()
	b := rig.NewBucket(t)
	g := rig.OnSQLite(t, inBucket(b, ""))
	g.Servers[0].ExpectInternalErrors()
	agent := g.NewAgent(nil)
	keyOf := func(id string) string {
		var name string
		rig.Check(t, g.DB.QueryRow(`SELECT object FROM contents WHERE id = $1`, id).Scan(&name))
		return path.Dir(b.Objects()[0]) + "/" + name
	}
	raw := rig.Letter("Altered", 0)
	whole, altered, missing := agent.Receive(rig.Letter("Whole", 0)), agent.Receive(raw), agent.Receive(rig.Letter("Missing", 0))
	b.Put(keyOf(altered), []byte(strings.ToUpper(raw)))
	held := agent.Queue(rig.Plus(rig.Note(), J{"require_review": true}))
	b.Delete(keyOf(missing))
	b.Delete(keyOf(held))
	report := contentCommand(t, g, 1, "content", "verify")
	wantContains(t, report, "damaged: "+altered, "damaged: "+missing, "3 of 4")
	wantLacks(t, report, whole)
	agent.Get(agent.MessagePath(altered)).Refused(500, "internal_error").Has("error.message", "missing or damaged")
	wantEqual(t, "exported messages", agent.Get("/v1/account/export").Want(200).Len("messages"), 4)
	g.Advance(8 * day)
	rig.Eventually(t, "the hold has expired", func() bool { return agent.Get("/v1/reviews").Len("items") == 0 })
	purge(agent, held)
	purge(agent, altered)
	purge(agent, missing)
	contentCommand(t, g, 0, "content", "verify")
}

func TestAMoveKeepsWhatTheBucketGivesBackWrong(t *testing.T) {
	t.Parallel()
	b, g := rig.NewBucket(t), rig.OnSQLite(t, usual)
	agent, server := g.NewAgent(nil), g.Servers[0]
	raw := rig.Letter("Precious", 0)
	id := agent.Receive(raw)
	b.Misbehave(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".eml") {
			b.Put(strings.TrimPrefix(r.URL.Path, "/mail/"), []byte(strings.ToUpper(raw)))
		}
		store.ServeHTTP(w, r)
	})
	server.Stop()
	server.Flags = append(server.Flags, inBucket(b, "").Flags...)
	server.Start()
	awaitLog(t, g, "gave back other bytes")
	agent.Message(id).Is("raw_message", []byte(raw))
	b.Misbehave(nil)
	awaitLog(t, g, "all mail is in the bucket")
	agent.Message(id).Is("raw_message", []byte(raw))
}

func TestABucketTakesARolesKeys(t *testing.T) {
	t.Parallel()
	b := rig.NewBucket(t)
	// This is the endpoint that ECS gives a container, which here is on loopback.
	role := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"AccessKeyId": "ASIAROLE", "SecretAccessKey": "secret", "Token": "session", "Expiration": "2099-01-01T00:00:00Z"}`)
	}))
	t.Cleanup(role.Close)
	var strangers atomic.Int64
	b.Misbehave(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if !strings.Contains(r.Header.Get("Authorization"), "ASIAROLE/") || r.Header.Get("X-Amz-Security-Token") != "session" {
			strangers.Add(1)
		}
		store.ServeHTTP(w, r)
	})
	g := rig.OnSQLite(t, rig.Options{Unstarted: true, Flags: []string{"--content-url", " S3://Mail/?role=ON "}})
	g.Servers[0].Env = append(g.Servers[0].Env, "AWS_CONTAINER_CREDENTIALS_FULL_URI="+role.URL, "AWS_ENDPOINT_URL="+b.Endpoint,
		"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_ENDPOINT_URL_S3=")
	g.StartAll()
	g.NewAgent(nil).Receive(rig.Letter("Signed by a role", 0))
	b.Await(1)
	wantEqual(t, "requests without the role's key", strangers.Load(), 0)
}
