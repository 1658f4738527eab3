# Postmeter with PostgreSQL. Put POSTGRES_PASSWORD, in letters and digits, and any POSTMETER_ settings in .env.
name: postmeter

services:
  postmeter:
    build: ..
    restart: unless-stopped
    stop_grace_period: 30s
    env_file:
      - path: .env
        required: false
    environment:
      POSTMETER_DATABASE_URL: postgres://postmeter:${POSTGRES_PASSWORD:?set it in .env}@postgres/postmeter?sslmode=disable
    ports:
      - ${HTTP_PORT:-127.0.0.1:8080}:8080
      - ${SMTP_PORT:-127.0.0.1:2525}:2525
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: postmeter
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's temporary first server listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postmeter]
      interval: 2s
      retries: 30

volumes:
  postgres:
