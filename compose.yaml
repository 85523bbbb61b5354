# Cornhill with PostgreSQL and Valkey. It needs ./venue.toml, and POSTGRES_PASSWORD and
# CORNHILL_DATABASE_PASSWORD (letters and digits) in the environment.
services:
  cornhill:
    build:
      context: .
      dockerfile: Containerfile
    ports: ["127.0.0.1:8400:8400"]
    environment:
      CORNHILL_DATABASE_URL: postgresql://cornhill:${CORNHILL_DATABASE_PASSWORD:?}@postgres/cornhill?sslmode=disable
      CORNHILL_BUS_URL: valkey://valkey:6379
    volumes:
      - ./venue.toml:/etc/cornhill/venue.toml:ro
      - journal:/data
    depends_on: [postgres, valkey]
    stop_grace_period: 20s
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    configs:
      - source: role
        target: /docker-entrypoint-initdb.d/role.sql
    volumes: ["database:/var/lib/postgresql"]
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    command: ["valkey-server", "--appendonly", "yes"]
    volumes: ["bus:/data"]
    restart: unless-stopped

configs:
  role:
    # Not the superuser, who would bypass row security.
    content: |
      CREATE ROLE cornhill LOGIN PASSWORD '${CORNHILL_DATABASE_PASSWORD:?}';
      CREATE DATABASE cornhill OWNER cornhill;

volumes:
  journal:
  database:
  bus:
