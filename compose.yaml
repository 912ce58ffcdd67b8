# tiergate with PostgreSQL as its store. docs/guides/deploy.md has the steps.
name: tiergate

services:
  tiergate:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?set it to your Anthropic key}
      TIERGATE_PROXY_AUTH_TOKEN: ${TIERGATE_PROXY_AUTH_TOKEN:?set it to a long random secret}
      # The port is published on loopback only. Put TLS in front of it before other machines can reach it.
      TIERGATE_TRUST_PROXY_TLS_TERMINATION: "true"
      TIERGATE_STORE_URL: postgres://tiergate@postgres:5432/tiergate
      # Outside the URL, a password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
      TIERGATE_DAILY_USD: ${TIERGATE_DAILY_USD:-}
      TIERGATE_SHUTDOWN_MS: "60000"
      TZ: ${TZ:-UTC}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - home:/data
    # Above TIERGATE_SHUTDOWN_MS, so that the costs of requests that are cut off can still be written.
    stop_grace_period: 80s
    # Its health check is the image's.

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tiergate
      POSTGRES_DB: tiergate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on a socket, and is then restarted.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tiergate]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  home:
  postgres:
