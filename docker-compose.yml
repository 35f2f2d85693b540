# Put two passwords in .env first: docs/server.md shows how.
name: hypnic

x-hypnic: &hypnic
  build: .
  init: true
  environment:
    HYPNIC_DATABASE_URL: postgresql://hypnic@postgres:5432/hypnic
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    HYPNIC_BROKER_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379/0

x-server: &server
  <<: *hypnic
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 60s

x-worker: &worker
  <<: *server
  command: [worker]
  stop_grace_period: 40s  # to save a checkpoint and hand the job back
  volumes: [cache:/data]
  healthcheck:
    <<: *often
    test: [CMD-SHELL, find "$$HYPNIC_HOME/worker.alive" -mmin -1 | grep -q .]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: hypnic
      POSTGRES_PASSWORD: *postgres-password
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *often
      # Over TCP: while the image sets the database up, a temporary server already answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hypnic]

  redis:
    image: redis:8
    restart: unless-stopped
    # It holds nothing worth saving: the jobs are in PostgreSQL.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -e, ping]

  migrate:
    <<: *hypnic
    command: [migrate]
    volumes: [home:/data]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *server
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports: ["${HYPNIC_PUBLISH:-127.0.0.1:8000}:8000"]
    volumes: [home:/data]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *worker
    profiles: ["", cpu]  # also runs when no profile is named

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  postgres:
  home:
  cache:
