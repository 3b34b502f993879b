# Put two secrets in .env, which git ignores, and start:
#   printf 'POSTGRES_PASSWORD=%s\nSESSION_SIGNING_SECRET=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 32) > .env
#   docker compose up --build
services:
  retryproof:
    build: .
    environment:
      RETRYPROOF_ENV: production
      RETRYPROOF_ALLOWED_HOSTS: ${RETRYPROOF_ALLOWED_HOSTS:-localhost}
      DATABASE_URL: postgres://retryproof:${POSTGRES_PASSWORD:?set it in .env}@database:5432/retryproof?sslmode=disable
      SESSION_SIGNING_SECRET: ${SESSION_SIGNING_SECRET:?set it in .env}
    ports:
      - 127.0.0.1:8080:8080
    mem_limit: 2g
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      database:
        condition: service_healthy
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: retryproof
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, retryproof]
      interval: 2s
      retries: 30
    restart: unless-stopped
volumes:
  database:
