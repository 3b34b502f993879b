package secret

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"retryproof/internal/value"
)

const (
	alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	hexadecimal  = "0123456789abcdef"
)

// made returns random text. Tokens are made at run time so that no scanner takes this file for a leak.
func made(seed uint64, alphabet string, length int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func paths(v value.Value) []string {
	var s Scanner
	s.Scan(v, "$")
	return s.Paths()
}

func redact(v value.Value) value.Value {
	var s Scanner
	s.Scan(v, "$")
	redacted, _ := s.Redact(v)
	return redacted
}

func fill(template, secret string) value.Value {
	return value.MustParse(template).MapStrings(func(text string) string { return strings.ReplaceAll(text, "§", secret) })
}

// places are the ways in which people type a key into a workflow.
var places = []string{
	`{"apiKey": "§"}`,
	`{"name": "X-API-Key", "value": "§"}`,
	`{"name": "X-API-Key", "value": "=§"}`,
	`{"name": "Authorization", "value": "Bearer §"}`,
	`{"name": "Authorization", "value": "=Token §"}`,
	`{"name": "Authorization", "value": "={{ 'Bearer ' + '§' }}"}`,
	`{"name": "X-Forwarded", "value": "Basic §"}`,
	`{"name": "key", "value": "§"}`,
	`{"name": "openaiKey", "stringValue": "§"}`,
	`{"name": "client_secret", "value": "={{ $env.SECRET || '§' }}"}`,
	`{"accessToken": {"__rl": true, "value": "§"}}`,
	`{"leftValue": "={{ $json.headers['x-api-key'] }}", "rightValue": "§"}`,
	`{"url": "https://api.example/v1?q=a&api_key=§&page=2"}`,
	`{"url": "=https://api.example/{{ $json.id }}?key=§"}`,
	`{"url": "postgres://app:§@db.example:5432/app"}`,
	`{"url": "https://§@api.example/v1"}`,
	`{"jsonBody": "={\n \"id\": {{ $json.id }},\n \"client_secret\": \"§\"\n}"}`,
	`{"jsonBody": "{\"inner\": \"{\\\"token\\\": \\\"§\\\"}\"}"}`,
	`{"jsonHeaders": "[{\"name\": \"X-Api-Key\", \"value\": \"§\"}]"}`,
	`{"jsCode": "const apiKey = '§';"}`,
	`{"jsCode": "const STRIPE_KEY = \"§\""}`,
	`{"jsCode": "if (headers['x-auth-token'] !== '§') return [];"}`,
	`{"jsCode": "const secret = $env.SECRET ?? '§';"}`,
	`{"jsCode": "headers.set('X-Api-Key', '§')"}`,
	`{"jsCode": "crypto.createHmac('sha256', '§')"}`,
	`{"command": "curl -H 'Authorization: Bearer §' https://api.example"}`,
	`{"command": "curl -u app:§ https://api.example"}`,
	`{"command": "export API_TOKEN=§"}`,
	`{"connection": "Server=db;Password=§;"}`,
}

func TestKeysAreFoundAndRedactedInEveryPlace(t *testing.T) {
	for i, template := range places {
		for seed := range uint64(20) {
			secret := made(seed*100+uint64(i), []string{alphanumeric, hexadecimal}[seed%2], 32)
			v := fill(template, secret)
			if len(paths(v)) != 1 {
				t.Fatalf("%s: paths %v", v, paths(v))
			}
			redacted := redact(v)
			if want := fill(template, "REDACTED_SECRET_1"); !value.Equal(redacted, want) || paths(redacted) != nil {
				t.Fatalf("%s became %s, with paths %v", v, redacted, paths(redacted))
			}
		}
	}
}

func TestPlaceholdersPassInEveryPlace(t *testing.T) {
	for _, template := range places {
		for _, placeholder := range []string{
			"", "YOUR_API_KEY", "your-api-key-here", "yourApiKey123", "xxx", "xxxxxxxxxxxxxxxxxxxxxxxx", "<token>", "[API_KEY]",
			"{{ $env.API_KEY }}", "${apiKey}", "$TOKEN", "NEWS_API_KEY", "REPLACE_ME", "changeme", "********", "password",
			"my-secret-123", "abc123", "1234567890", "sk-...", "sk_live_" + strings.Repeat("x", 24), "AKIAIOSFODNN7EXAMPLE",
		} {
			if v := fill(template, placeholder); paths(v) != nil {
				t.Errorf("%s is no secret", v)
			}
		}
	}
}

func TestPasswordsThatPeopleMakeUp(t *testing.T) {
	for _, template := range []string{
		`{"password": "§"}`, `{"name": "db_password", "value": "§"}`, `{"jsCode": "const secret = \"§\""}`, `{"url": "redis://:§@cache.example"}`,
	} {
		for _, password := range []string{"hunter2", "S3cr3tP@ssw0rd!", "correcthorsebattery", "Welcome2025!"} {
			if v := fill(template, password); !value.Equal(redact(v), fill(template, "REDACTED_SECRET_1")) {
				t.Errorf("%s became %s", v, redact(v))
			}
		}
	}
}

func TestOrdinaryValuesPass(t *testing.T) {
	for _, template := range []string{
		`{"maxTokens": "4096000", "tokenCount": "§", "pageToken": "§", "documentId": "§"}`,
		`{"name": "Idempotency-Key", "value": "§"}`,
		`{"operation": "set", "key": "§"}`,
		`{"authentication": "genericCredentialType", "genericAuthType": "httpBearerAuth", "sessionKey": "§"}`,
		`{"name": "Authorization", "value": "=Bearer {{ $('Get OAuth2 token').item.json.access_token }}"}`,
		`{"url": "https://docs.example/d/§/edit?gid=0", "other": "https://api.example:8443/users/me@example.com"}`,
		`{"jsCode": "const token = response.data.accessToken2; const password = makePassword2(12); f({ apiKey: config.apiKeyV2 })"}`,
		`{"jsCode": "const fields = ['password', 'passwordConfirmation']; const errors = { password: 'required', token: 'Token is missing' }"}`,
		`{"name": "token", "value": "0x` + made(1, hexadecimal, 40) + `"}`,
		`{"text": "Basic information about the Bearer authentication scheme. Password: choose a long one."}`,
		`{"data": "` + made(1, alphanumeric+"+/", 3000) + `/AKIA` + made(2, "ABCDEFGHJK234567", 16) + `/` + made(2, alphanumeric, 3000) + `"}`,
	} {
		if v := fill(template, made(7, alphanumeric, 32)); paths(v) != nil {
			t.Errorf("%.200s has no secret at %v", v, paths(v))
		}
	}
}

func TestVendorTokensNeedNoName(t *testing.T) {
	random := func(length int) string { return made(uint64(length), alphanumeric, length) }
	for _, c := range []struct{ before, secret, after string }{
		{"", "sk_live_" + random(24), ""},
		{"use ", "sk-proj-" + random(48), " for this"},
		{"", "ghp_" + random(36), " // gitleaks:allow"},
		{"", "glpat-" + random(20), ""},
		{"(", "AKIA" + made(3, "ABCDEFGHJKLMNPQRSTUV234567", 16), ")"},
		{"", "xoxb-" + made(1, "123456789", 12) + "-" + made(2, "123456789", 12) + "-" + random(24), ""},
		{"", "eyJ" + random(30) + ".eyJ" + random(40) + "." + random(43), ""},
		{"https://api.telegram.org/bot", made(1, "123456789", 10) + ":AA" + random(33), "/sendMessage"},
		{"https://hooks.slack.com/services/T0AB12CD3/B0EF45GH6/", random(24), ""},
		{"https://discord.com/api/webhooks/123456789012345678/", random(68), ""},
		{"-----BEGIN RSA " + "PRIVATE KEY-----\n", random(64) + "\n" + random(20) + "==", "\n-----END RSA PRIVATE KEY-----"},
		{"'-----BEGIN " + `PRIVATE KEY-----\n`, random(64) + `\n` + random(20), `\n-----END PRIVATE KEY-----'`},
	} {
		got := redact(value.String(c.before + c.secret + c.after)).Str()
		if want := c.before + "REDACTED_SECRET_1" + c.after; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	for _, r := range rules() {
		if r.pattern().MatchString("") || slices.Contains(r.keywords, "") {
			t.Errorf("rule %v matches anything", r.keywords)
		}
	}
	if len(rules()) < 100 {
		t.Errorf("only %d rules", len(rules()))
	}
}

func TestPathsHideSecretsInKeys(t *testing.T) {
	vendor, named := "ghp_"+made(1, alphanumeric, 36), made(2, hexadecimal, 32)
	v := value.MustParse(`{"` + vendor + `": 1, "for ` + named + `": {"a\u001bb": [{"apiKey": "` + named + `"}]}}`)
	want := []string{`$["(hidden key)"]`, `$["(hidden key)"]["a\x1bb"][0].apiKey`}
	if got := paths(v); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if text := redact(v).JSON(); strings.Contains(text, vendor) || strings.Contains(text, named) {
		t.Errorf("a secret is left in %s", text)
	}
}

func TestStandInsKeepEqualityAndAvoidEarlierOnes(t *testing.T) {
	first, second := strconv.Quote(made(1, alphanumeric, 24)), strconv.Quote(made(2, alphanumeric, 24))
	v := value.MustParse(`{"copy": ` + first + `, "old": "REDACTED_SECRET_2", "token": ` + first + `, "apiKey": ` + second + `}`)
	want := `{"copy":"REDACTED_SECRET_1","old":"REDACTED_SECRET_2","token":"REDACTED_SECRET_1","apiKey":"REDACTED_SECRET_3"}`
	if got := redact(v).JSON(); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzFind(f *testing.F) {
	for _, template := range places {
		f.Add(strings.ReplaceAll(template, "§", made(1, alphanumeric, 24)), "token")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		done := 0
		for _, found := range find(text, name) {
			if found.start < done || found.end <= found.start || found.end > len(text) {
				t.Fatalf("span %v after %d in %q", found, done, text)
			}
			done = found.end
		}
	})
}
