# Two replicas behind nginx, sharing limits and OAuth grants through Redis. See docs/deployment.md.
x-vitrine: &vitrine
  build: ..
  command: [serve, --config, /etc/vitrine/vitrine.yaml]
  environment:
    API_URL: ${API_URL:?where the API is}
    PUBLIC_URL: ${PUBLIC_URL:?the address that clients use}
    AUTH_SECRET: ${AUTH_SECRET:?32 or more random characters}
    METRICS_TOKEN: ${METRICS_TOKEN:?a bearer for /metrics}
    REDIS_URL: redis://redis:6379
  depends_on: [redis]
  read_only: true
  cap_drop: [ALL]
  init: true
  restart: unless-stopped
  # Calls in flight get 25 seconds to finish.
  stop_grace_period: 30s

services:
  vitrine-a:
    <<: *vitrine
    volumes: [./vitrine.yaml:/etc/vitrine/vitrine.yaml:ro, audit-a:/var/lib/vitrine]
  vitrine-b:
    <<: *vitrine
    volumes: [./vitrine.yaml:/etc/vitrine/vitrine.yaml:ro, audit-b:/var/lib/vitrine]
  redis:
    image: redis:7-alpine
    # If a grant is lost or evicted, its user must sign in again.
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    restart: unless-stopped
  nginx:
    image: nginx:stable-alpine
    ports: ["443:443"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro, ./tls:/etc/nginx/tls:ro]
    depends_on: [vitrine-a, vitrine-b]
    restart: unless-stopped

volumes:
  audit-a:
  audit-b:
  redis:
