// Package openai calls the one endpoint that RetryProof uses, POST /responses.
// It is the only package that reads the API key.
package openai

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"retryproof/internal/assist/live"
	"retryproof/internal/version"
)

const (
	// retries is how often a 429 or a 5xx is sent again.
	retries = 2
	// maxBodyBytes allows for a stream, which wraps every few letters of an answer in an event.
	maxBodyBytes = 16 << 20
)

// Client holds the settings of the service.
type Client struct {
	BaseURL               string
	Key                   live.Secret
	Organization, Project string
	// Timeout bounds one call with its retries.
	Timeout time.Duration
	// Backoff is the first wait after a failure that names none.
	Backoff time.Duration
}

// post returns the body of a 200. Any other end is an *live.UnavailableError, or the context's.
func (c Client) post(ctx context.Context, header http.Header, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, live.Unavailable("the model service did not answer within %s", c.Timeout))
	defer cancel()
	for attempt := 0; ; attempt++ {
		got, err := c.send(ctx, header, body)
		if err != nil {
			return nil, live.Failure(ctx, err)
		}
		status := got.status
		if status == http.StatusOK {
			return got.body, nil
		}
		wait := c.wait(got.retryAfter, attempt)
		deadline, _ := ctx.Deadline()
		if attempt == retries || status != http.StatusTooManyRequests && status < 500 || wait >= time.Until(deadline) {
			// The body is not shown: the service quotes a wrong key in it.
			return nil, live.Unavailable("the model service answered %d%s", status, advice(status))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// reply is one HTTP response. It has a body only if its status is 200.
type reply struct {
	status     int
	retryAfter string
	body       []byte
}

func (c Client) send(ctx context.Context, header http.Header, body []byte) (*reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.BaseURL, "/")+"/responses", bytes.NewReader(body))
	if err != nil {
		return nil, live.Unavailable("OPENAI_BASE_URL is not a URL")
	}
	maps.Copy(request.Header, header)
	for name, text := range map[string]string{
		"Authorization": "Bearer " + string(c.Key), "Content-Type": "application/json", "User-Agent": "retryproof/" + version.Number,
		"OpenAI-Organization": c.Organization, "OpenAI-Project": c.Project,
	} {
		if text != "" {
			request.Header.Set(name, text)
		}
	}
	response, err := live.Send(request)
	if err != nil {
		return nil, live.Unavailable("the model service at %s cannot be reached", request.URL.Host)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return &reply{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After")}, nil
	case err != nil:
		return nil, live.Unavailable("the model service's answer was cut off")
	case len(answer) > maxBodyBytes:
		return nil, live.Rejected("the service sent more than %d MiB", maxBodyBytes>>20)
	}
	return &reply{status: http.StatusOK, body: answer}, nil
}

// screen rejects a text that holds the API key, so that no child, cache or artifact gets it.
func (c Client) screen(text []byte) error {
	// A gateway that needs no key is given a word such as "none", which any answer may hold.
	const shortestKey = 12
	if len(c.Key) >= shortestKey && bytes.Contains(text, []byte(c.Key)) {
		return live.Rejected("it holds the API key")
	}
	return nil
}

// wait honours Retry-After, in seconds or as a date.
func (c Client) wait(retryAfter string, attempt int) time.Duration {
	if seconds, err := strconv.ParseFloat(retryAfter, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, c.Timeout.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(retryAfter); err == nil {
		return time.Until(at)
	}
	return c.Backoff<<attempt + rand.N(c.Backoff+1)
}

func advice(status int) string {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "; check OPENAI_API_KEY, and the organization and project"
	case http.StatusBadRequest, http.StatusNotFound:
		return "; check the model's name and OPENAI_BASE_URL"
	case http.StatusTooManyRequests:
		return "; a rate limit or the account's quota is spent"
	}
	return ""
}
