package assist

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"retryproof/internal/assist/codex"
	"retryproof/internal/assist/live"
	"retryproof/internal/assist/openai"
	"retryproof/internal/assist/worker"
)

const (
	defaultModel   = "gpt-5.6-sol"
	minSecretBytes = 32
)

// Config holds the settings of the live models. Printing it shows no secret.
type Config struct {
	Production bool

	BaseURL               string
	APIKey                live.Secret
	Organization, Project string
	AnalysisModel         string

	CodexModel, CodexPath string
	AllowLocalCodex       bool

	// WorkerURL, if set, takes every live repair.
	WorkerURL  string
	WorkerKeys worker.Keys

	Timeouts Timeouts
}

// Timeouts nest, so that the innermost to run out says what went wrong. Each ends in an error.
type Timeouts struct {
	// Analysis bounds the analyst's call with its retries, and LocalCodex one run of Codex on this machine.
	Analysis, LocalCodex time.Duration
	// Upstream bounds Codex's call to the service, Turn the worker's whole job,
	// WorkerCall the server's call to the worker, and Client all that a user waits for.
	Upstream, Turn, WorkerCall, Client time.Duration
	// Backoff is the first wait after a 429 or 5xx without Retry-After.
	Backoff time.Duration
}

// FromEnv reads the settings. With none set it succeeds, and only the rules and the cache work. No error quotes a value.
func FromEnv(getenv func(name string) string) (Config, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	environment := strings.ToLower(get("RETRYPROOF_ENV"))
	c := Config{
		// A mistyped "production" must not turn its rules off.
		Production:      environment != "" && environment != "development" && environment != "test",
		BaseURL:         cmp.Or(get("OPENAI_BASE_URL"), "https://api.openai.com/v1"),
		APIKey:          live.Secret(get("OPENAI_API_KEY")),
		Organization:    get("OPENAI_ORGANIZATION_ID"),
		Project:         get("OPENAI_PROJECT_ID"),
		AnalysisModel:   cmp.Or(get("OPENAI_ANALYSIS_MODEL"), defaultModel),
		CodexModel:      cmp.Or(get("CODEX_MODEL"), defaultModel),
		CodexPath:       cmp.Or(get("CODEX_BIN"), "codex"),
		AllowLocalCodex: strings.EqualFold(get("CODEX_ALLOW_LOCAL_LIVE"), "true"),
		WorkerURL:       get("RETRYPROOF_WORKER_URL"),
		WorkerKeys:      worker.Keys{Token: live.Secret(get("RETRYPROOF_WORKER_TOKEN")), Signing: live.Secret(get("RETRYPROOF_WORKER_SIGNING_SECRET"))},
		Timeouts: Timeouts{
			Analysis: 120 * time.Second, LocalCodex: 60 * time.Second, Backoff: 500 * time.Millisecond,
			Upstream: 300 * time.Second, Turn: 330 * time.Second, WorkerCall: 360 * time.Second, Client: 390 * time.Second,
		},
	}
	var problems []error
	if strings.Contains(c.CodexPath, "/") {
		// The child starts in its own folder.
		absolute, err := filepath.Abs(c.CodexPath)
		c.CodexPath, problems = absolute, append(problems, err)
	}
	if c.APIKey != "" {
		problems = append(problems, checkURL("OPENAI_BASE_URL", c.BaseURL, true))
	}
	if c.WorkerURL != "" {
		// Plain HTTP is for a private network: the messages are signed, and hold only sanitized data.
		problems = append(problems, checkURL("RETRYPROOF_WORKER_URL", c.WorkerURL, false), c.checkWorkerKeys())
	}
	return c, errors.Join(problems...)
}

func checkURL(name, text string, carriesKey bool) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return fmt.Errorf("%s must be an http or https URL, with no user and no query", name)
	}
	if carriesKey && u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return fmt.Errorf("%s must use https unless it is on loopback, because the API key is sent to it", name)
	}
	return nil
}

func (c Config) checkWorkerKeys() error {
	if keys := c.WorkerKeys; min(len(keys.Token), len(keys.Signing)) < minSecretBytes || keys.Token == keys.Signing {
		return fmt.Errorf("RETRYPROOF_WORKER_TOKEN and RETRYPROOF_WORKER_SIGNING_SECRET must differ and hold at least %d bytes each; make them with `openssl rand -hex 32`", minSecretBytes)
	}
	return nil
}

// AnalystReady returns an *UnavailableError if the settings allow no live analysis. It calls nothing.
func (c Config) AnalystReady() error {
	if c.APIKey == "" {
		return live.Unavailable("live mode needs OPENAI_API_KEY")
	}
	return nil
}

// RepairReady returns an *UnavailableError if the settings allow no live repair. It calls nothing.
func (c Config) RepairReady() error {
	switch {
	case c.WorkerURL != "":
		return nil
	case c.Production:
		return live.Unavailable("production runs no Codex beside the server, because a child under the same user is no boundary; run `retryproof worker` and set RETRYPROOF_WORKER_URL")
	case !c.AllowLocalCodex:
		return live.Unavailable("a live repair needs CODEX_ALLOW_LOCAL_LIVE=true to run Codex on this machine, or RETRYPROOF_WORKER_URL")
	}
	return c.codexReady()
}

func (c Config) codexReady() error {
	if _, err := exec.LookPath(c.CodexPath); err != nil {
		return live.Unavailable("Codex is not installed; install it with `npm install -g @openai/codex`, or set CODEX_BIN")
	}
	return c.AnalystReady()
}

func (c Config) client(timeout time.Duration) openai.Client {
	return openai.Client{BaseURL: c.BaseURL, Key: c.APIKey, Organization: c.Organization, Project: c.Project, Timeout: timeout, Backoff: c.Timeouts.Backoff}
}

func (c Config) codex(effort string, timeout time.Duration) codex.Runner {
	return codex.Runner{Path: c.CodexPath, Model: c.CodexModel, Effort: effort, Client: c.client(c.Timeouts.Upstream), Timeout: timeout}
}

// Worker returns a worker with these settings, or what keeps one from working.
func (c Config) Worker(slots int, log *slog.Logger) (*worker.Server, error) {
	if err := errors.Join(c.checkWorkerKeys(), c.codexReady()); err != nil {
		return nil, err
	}
	return &worker.Server{Keys: c.WorkerKeys, Codex: c.codex("high", c.Timeouts.Turn), Timeout: c.Timeouts.Turn, Slots: slots, Log: log, Now: time.Now}, nil
}
