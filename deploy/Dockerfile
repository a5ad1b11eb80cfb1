FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/truefill ./cmd/truefill
# A new volume takes its owner from the folder that it covers.
RUN mkdir -p /out/root/data/access /out/root/data/halts /out/root/data/sim

# The stock server, as another user than root. Its version is the one in go.mod, which the cluster drill runs.
FROM nats:2.15.3-alpine AS nats
RUN install -d -o 65532 -g 65532 -m 0700 /data
USER 65532:65532
ENTRYPOINT ["nats-server"]

FROM scratch AS truefill
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/truefill /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/root/ /
USER 65532:65532
ENV PATH=/usr/local/bin TRUEFILL_DATA=/data
ENTRYPOINT ["truefill"]
