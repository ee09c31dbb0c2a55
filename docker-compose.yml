# Set POSTGRES_PASSWORD, DYETRACE_SECRET and DYETRACE_ADMIN_KEY first, in .env: see docs/operations.md.
x-dyetrace: &dyetrace
  build: .
  init: true
  volumes:
    - data:/data
  env_file: # for any further settings
    - path: .env
      required: false
  environment:
    DYETRACE_DATABASE_URL: postgresql://dyetrace@postgres:5432/dyetrace
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    DYETRACE_REDIS_URL: redis://redis:6379/0
    DYETRACE_SECRET: ${DYETRACE_SECRET:?set it in .env, and keep a copy elsewhere}
    DYETRACE_ADMIN_KEY: ${DYETRACE_ADMIN_KEY:?set it in .env}
    # For mail, if wanted: see docs/mail.md.
    DYETRACE_PUBLIC_URL: ${DYETRACE_PUBLIC_URL:-}
    DYETRACE_SMTP_HOST: ${DYETRACE_SMTP_HOST:-}
    DYETRACE_SMTP_PORT: ${DYETRACE_SMTP_PORT:-}
    DYETRACE_SMTP_TLS: ${DYETRACE_SMTP_TLS:-}
    DYETRACE_SMTP_USER: ${DYETRACE_SMTP_USER:-}
    DYETRACE_SMTP_PASSWORD: ${DYETRACE_SMTP_PASSWORD:-}
    DYETRACE_MAIL_FROM: ${DYETRACE_MAIL_FROM:-}
    DYETRACE_MAILS_PER_MINUTE: ${DYETRACE_MAILS_PER_MINUTE:-}

x-after-migration: &after-migration
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *dyetrace
    command: [dyetrace, migrate]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: [*dyetrace, *after-migration]
    command: [dyetrace, serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: [*dyetrace, *after-migration]
    command: [dyetrace, worker]
    healthcheck:
      test: [CMD, dyetrace, ready]
      interval: 60s

  redis:
    image: redis:7-alpine
    # Jobs are kept in SQL and sent again if Redis loses them, so it needs no disk.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: dyetrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dyetrace]
      interval: 5s

volumes:
  data:
  database:
