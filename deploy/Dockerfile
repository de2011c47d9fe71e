# From the root of a clone: docker build -f deploy/Dockerfile -t runtimeos .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /runtimeos ./cmd/runtimeos
RUN mkdir -p -m 700 /state/data /state/keys

# There is no shell, Node or Python here. Upstreams with a `command` need an image that has them.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /runtimeos /usr/local/bin/runtimeos
COPY --from=build --chown=nonroot:nonroot /state /var/lib/runtimeos
WORKDIR /etc/runtimeos
EXPOSE 7400
ENTRYPOINT ["/usr/local/bin/runtimeos"]
CMD ["serve", "--log-format", "json"]
