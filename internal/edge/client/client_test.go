package client

import (
	"net/http"
	"testing"
	"testing/synctest"
)

func TestAConditionalWriteIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for etag, want := range map[string]int{"": 1 + remoteRetries, `"a"`: 1} {
			requests := 0
			c := InProcess(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests++
				w.WriteHeader(http.StatusBadGateway)
			}), "key")
			c.retries = remoteRetries
			write := To(http.MethodPatch, "v1", "contacts", "ann@example.test")
			write.Header = http.Header{"If-Match": {etag}}
			if _, err := c.Do(t.Context(), write); !Transient(err) || requests != want {
				t.Errorf("with If-Match %q: %d requests, want %d; %v", etag, requests, want, err)
			}
		}
	})
}
