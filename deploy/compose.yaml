# Two engines with one journal in Redis. Whichever starts first leads, and the other stands by.
# Set CROSSBOOK_TOKEN and REDIS_PASSWORD, here in .env or in the environment.
name: crossbook

x-engine: &engine
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    CROSSBOOK_TOKEN: ${CROSSBOOK_TOKEN:?set it to a long random text}
    CROSSBOOK_JOURNAL: &redis redis://:${REDIS_PASSWORD:?set it to random letters and digits}@redis:6379
    CROSSBOOK_REDIS: *redis
    CROSSBOOK_LOG_JSON: "true"
  depends_on:
    redis:
      condition: service_healthy
  # Liveness, since a standby is healthy but never ready.
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, os, sys
        engine = http.client.HTTPConnection("localhost", int(sys.argv[1]))
        token = os.environ["CROSSBOOK_TOKEN"]
        engine.request("GET", "/healthz", headers={"authorization": f"Bearer {token}"})
        sys.exit(engine.getresponse().status != 200)
      - "3000"
    interval: 10s
    timeout: 5s
    start_period: 60s
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    image: redis:8
    # Each write is on disk before its reply, and nothing is evicted.
    command: >-
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --requirepass ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 60s
    volumes: ["redis:/data"]
    restart: unless-stopped

  # A standby sends callers to the address that the leader advertises, so callers must reach it.
  engine:
    <<: *engine
    command: engine --advertise-url http://localhost:3000
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["engine:/data"]

  standby:
    <<: *engine
    command: engine --advertise-url http://localhost:3001
    ports: ["127.0.0.1:3001:3000"]
    volumes: ["standby:/data"]

volumes:
  redis:
  engine:
  standby:
