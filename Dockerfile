FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -ldflags='-s -w' -o /out/retryproof ./cmd/retryproof

# The image holds one static program, and the certificates for TLS to a database or a model.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/retryproof /retryproof
USER 65532:65532
ENV RETRYPROOF_ENV=production
EXPOSE 8080
ENTRYPOINT ["/retryproof"]
CMD ["serve"]
