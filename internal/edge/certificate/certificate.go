// Package certificate serves a TLS certificate, from files that may be replaced while the server runs or from base/acme.
package certificate

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
)

type watcher struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	version string
}

// Watch returns a TLS configuration that reloads the files when they change. If they cannot be
// loaded, as happens halfway through a renewal, it keeps serving the last good certificate.
func Watch(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	w := &watcher{certFile: certFile, keyFile: keyFile, log: log}
	if err := w.refresh(); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: w.get}, nil
}

func (w *watcher) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.refresh(); err != nil {
		w.log.Error("the changed certificate cannot be used; serving the last good one", "error", err)
	}
	return w.current, nil
}

func (w *watcher) refresh() error {
	version := fileVersion(w.certFile) + fileVersion(w.keyFile)
	if version == w.version {
		return nil
	}
	w.version = version
	pair, err := tls.LoadX509KeyPair(w.certFile, w.keyFile)
	if err == nil {
		w.current = &pair
	}
	return err
}

// fileVersion returns a string that changes when the file does. An error counts as a version too, so
// that a missing file is logged once rather than at every handshake.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}
