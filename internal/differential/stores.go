package differential

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"retryproof/internal/value"
)

// credentials are those of the lab's own stores, and of the apps whose address is a
// credential's field, which lead to the mock provider. The id of each is its node's type.
const credentials = `[
 {"id": "postgres", "name": "postgres", "type": "postgres",
  "data": {"host": "127.0.0.1", "port": 5432, "database": "postgres", "user": "postgres", "password": "unused", "ssl": "disable"}},
 {"id": "redis", "name": "redis", "type": "redis", "data": {"host": "127.0.0.1", "port": 6379, "database": 0}},
 {"id": "telegram", "name": "telegram", "type": "telegramApi", "data": {"accessToken": "unused", "baseUrl": "http://` + providerAddress + `/telegram.example"}},
 {"id": "mattermost", "name": "mattermost", "type": "mattermostApi", "data": {"accessToken": "unused", "baseUrl": "http://` + providerAddress + `/mattermost.example"}},
 {"id": "github", "name": "github", "type": "githubApi", "data": {"user": "lab", "accessToken": "unused", "server": "http://` + providerAddress + `/github.example"}},
 {"id": "supabase", "name": "supabase", "type": "supabaseApi", "data": {"serviceRole": "unused", "host": "http://` + providerAddress + `/supabase.example"}},
 {"id": "wordpress", "name": "wordpress", "type": "wordpressApi", "data": {"username": "lab", "password": "unused", "url": "http://` + providerAddress + `/wordpress.example"}}]`

func (l *Lab) startStores(ctx context.Context) error {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // The pattern is well formed.
	if len(installed) == 0 {
		return errors.New("PostgreSQL is not installed in /usr/lib/postgresql")
	}
	l.postgres = installed[len(installed)-1]
	account, err := user.Lookup("postgres")
	if err != nil {
		return err
	}
	uid, badUser := strconv.Atoi(account.Uid)
	gid, badGroup := strconv.Atoi(account.Gid)
	data := filepath.Join(l.dir, "postgres")
	if err := errors.Join(badUser, badGroup, os.Mkdir(data, 0o700), os.Chown(data, uid, gid)); err != nil {
		return err
	}
	asPostgres := func(program string, arguments ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(l.postgres, program), arguments...)
		command.Dir = l.dir
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		return command
	}
	if _, err := output(asPostgres("initdb", "--no-sync", "--auth=trust", data)); err != nil {
		return err
	}
	_, noPostgres := l.spawn(asPostgres("postgres", "-D", data, "-k", data, "-h", "127.0.0.1", "-F"))
	_, noRedis := l.spawn(exec.Command("redis-server", "--bind", "127.0.0.1", "--save", ""))
	if err := errors.Join(noPostgres, noRedis); err != nil {
		return err
	}
	return await(ctx, "PostgreSQL and Redis", func() (bool, error) { return l.resetStores(ctx, nil) == nil, nil })
}

func (l *Lab) sql(ctx context.Context, statements string) (string, error) {
	return output(exec.CommandContext(ctx, filepath.Join(l.postgres, "psql"),
		"-h", "127.0.0.1", "-p", "5432", "-U", "postgres", "-d", "postgres", "-qAtX", "-v", "ON_ERROR_STOP=1", "-c", statements))
}

func redis(ctx context.Context, arguments ...string) (string, error) {
	return output(exec.CommandContext(ctx, "redis-cli", append([]string{"-h", "127.0.0.1"}, arguments...)...))
}

func (l *Lab) resetStores(ctx context.Context, setup []string, commands ...[]string) error {
	_, postgresErr := l.sql(ctx, "drop schema public cascade; create schema public;"+strings.Join(setup, ";\n"))
	problems := []error{postgresErr}
	for _, command := range slices.Concat([][]string{{"flushall"}}, commands) {
		_, err := redis(ctx, command...)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// finalState returns what the stores hold, leaving out the empty ones.
func (l *Lab) finalState(ctx context.Context, w *Workflow) (value.Value, error) {
	tables, postgresErr := readAll(
		func() (string, error) { return l.sql(ctx, "select tablename from pg_tables where schemaname='public'") },
		func(name string) (value.Value, error) {
			rows, err := l.sql(ctx, `select coalesce(json_agg(t),'[]') from `+identifier(name)+" t")
			return jsonOrText([]byte(rows)), err
		})
	keys, redisErr := readAll(
		func() (string, error) { return redis(ctx, "keys", "*") },
		func(key string) (value.Value, error) {
			text, err := redis(ctx, "get", key)
			return value.String(text), err
		})
	var static []byte
	staticErr := l.database.QueryRowContext(ctx, "select staticData from workflow_entity where id=?", w.id).Scan(&static)
	var state value.Builder
	for _, part := range []value.Member{value.M("postgres", tables), value.M("redis", keys), value.M("staticData", jsonOrText(static))} {
		if part.Value.Len() > 0 {
			state.Set(part.Key, part.Value)
		}
	}
	return state.Value(), errors.Join(postgresErr, redisErr, staticErr)
}

// readAll reads each of the names that list prints, one a line.
func readAll(list func() (string, error), read func(name string) (value.Value, error)) (value.Value, error) {
	names, err := list()
	if names == "" {
		return value.EmptyObject, err
	}
	var all value.Builder
	for _, name := range slices.Sorted(strings.SplitSeq(names, "\n")) {
		content, err := read(name)
		if err != nil {
			return value.Undefined, err
		}
		all.Set(name, content)
	}
	return all.Value(), nil
}
