package server_test

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"retryproof/internal/server/store/storetest"
)

func readYAML(t *testing.T, name string, into any) {
	data, err := os.ReadFile("../../" + name)
	must(t, err)
	must(t, yaml.Unmarshal(data, into))
}

// The platforms supply the database and the secrets; the files must do with those alone.
func TestDeploymentFilesStartAProductionServer(t *testing.T) {
	generated := strings.Repeat("g", 44)
	var compose struct {
		Services map[string]struct{ Environment variables }
	}
	readYAML(t, "compose.yaml", &compose)
	fromCompose := variables{}
	for name, text := range compose.Services["retryproof"].Environment {
		fromCompose[name] = os.Expand(text, func(reference string) string {
			if _, fallback, ok := strings.Cut(reference, ":-"); ok {
				return fallback
			}
			return generated
		})
	}

	var render struct {
		Services []struct {
			HealthCheckPath string `yaml:"healthCheckPath"`
			EnvVars         []struct {
				Key, Value string
				Generate   bool `yaml:"generateValue"`
			} `yaml:"envVars"`
		}
	}
	readYAML(t, "render.yaml", &render)
	fromRender := variables{}
	for _, v := range render.Services[0].EnvVars {
		if fromRender[v.Key] = v.Value; v.Generate {
			fromRender[v.Key] = generated
		}
	}

	for _, env := range []variables{fromCompose, fromRender} {
		if _, named := env["DATABASE_URL"]; !named || env["SESSION_SIGNING_SECRET"] != generated || env["RETRYPROOF_ENV"] != "production" {
			t.Errorf("the settings are %v", env)
		}
		env["DATABASE_URL"] = storetest.Postgres(t)
		has(t, visit(t, launch(t, env).url).get(render.Services[0].HealthCheckPath).want(200).Value, "scripts", "false")
	}
}
