package artifacts

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

func getText(ctx context.Context, url string) (text string, err error) {
	err = get(ctx, url, func(r io.Reader) error {
		text, err = spec.ReadText(r, spec.MaxFileSize)
		return err
	})
	return text, err
}

// get hands the body at url to read, again if need be.
func get(ctx context.Context, url string, read func(io.Reader) error) error {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 15 * time.Second, ResponseHeaderTimeout: 30 * time.Second}
	defer transport.CloseIdleConnections()
	transport.RegisterProtocol("file", http.NewFileTransport(http.Dir("/")))
	client := http.Client{Transport: transport, Timeout: time.Hour, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if len(via) > 10 || req.URL.Scheme != "https" && req.URL.Scheme != via[0].URL.Scheme {
			return errors.New("refusing a redirect")
		}
		return nil
	}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err == nil {
		_, err = backoff.Retry(ctx, func() (none struct{}, err error) {
			resp, err := client.Do(req)
			if err != nil {
				return none, err
			}
			defer func() { _ = resp.Body.Close() }()
			if resp.StatusCode == http.StatusOK {
				return none, read(resp.Body)
			}
			// Those above 404, such as 408, 429 and 503, may pass.
			if err = errors.New(resp.Status); resp.StatusCode <= http.StatusNotFound {
				err = backoff.Permanent(err)
			}
			return none, err
		}, backoff.WithMaxTries(6))
	}
	if err != nil {
		return problem.New("cannot download %s: %w", problem.Redact(url), err).Try("check the version, the URL and the network")
	}
	return nil
}
