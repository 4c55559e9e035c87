spec: ./openapi.json
upstream:
  url: http://127.0.0.1:28417
  forwardHeaders: [instance]
server:
  port: 28418
identity:
  path: /me
auth:
  mode: oauth
  secret: ${FIXTURE_SECRET}
  signIn:
    authorizationUrl: http://127.0.0.1:28417/authorize
    tokenUrl: http://127.0.0.1:28417/token
    clientId: vitrine
limits:
  requestsPerDay: 5
