# One process:          docker compose up -d
# Gateway and workers:  EARSHOT_WORKER=false docker compose --profile workers up -d --scale worker=3
name: earshot

x-environment: &environment
  DISCORD_TOKEN: ${DISCORD_TOKEN:?Put DISCORD_TOKEN=... in a .env file beside compose.yaml}
  DATABASE_URL: postgresql://earshot@/earshot?host=/run/postgresql
  EARSHOT_DATA_DIR: /data/earshot
  EARSHOT_MODEL_DIR: /data/models
  EARSHOT_HEALTH_PORT: "8477"

x-earshot: &earshot
  build: .
  env_file:
    - path: .env
      required: false
  volumes:
    - data:/data # The key file and the models, shared by the gateway and every worker.
    - socket:/run/postgresql
  depends_on:
    postgres:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  bot:
    <<: *earshot
    environment:
      <<: *environment
      EARSHOT_WORKER: ${EARSHOT_WORKER:-true}

  worker:
    <<: *earshot
    profiles: [workers]
    command: [worker]
    environment:
      <<: *environment
      EARSHOT_WORKER: "true"

  # No network and so no password: the only way in is the socket, on a volume of these containers.
  postgres:
    image: postgres:18
    network_mode: none
    environment:
      POSTGRES_USER: earshot
      POSTGRES_HOST_AUTH_METHOD: trust
    command:
      - postgres
      - --listen_addresses=
      - --max_connections=200
      # Failed statements and their values can hold transcripts.
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    volumes:
      - postgres:/var/lib/postgresql
      - socket:/run/postgresql
    healthcheck:
      # While the image creates the database, a temporary server answers and process 1 is a shell.
      test: [CMD-SHELL, "grep -qx postgres /proc/1/comm && pg_isready -U earshot"]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  data:
  postgres:
  socket:
