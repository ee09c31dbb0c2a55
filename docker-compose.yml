x-dyetrace: &dyetrace
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - data:/data
  environment:
    DYETRACE_REDIS_URL: redis://redis:6379/0
    # Passed on if they are set. Otherwise the first start makes them, in the data volume.
    DYETRACE_ADMIN_KEY:
    DYETRACE_SECRET:

services:
  api:
    <<: *dyetrace
    command: dyetrace serve --host 0.0.0.0
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      redis:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *dyetrace
    command: dyetrace worker
    depends_on:
      api:
        condition: service_healthy

  redis:
    image: redis:7-alpine
    # Jobs are kept in SQL and sent again if Redis loses them, so it needs no disk.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
