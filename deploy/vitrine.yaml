# Both replicas read this file. For your own API, mount its spec beside this file and name it in `spec`.
upstream:
  url: ${API_URL}
server:
  publicUrl: ${PUBLIC_URL}
  metricsToken: ${METRICS_TOKEN}
auth:
  mode: oauth
  secret: ${AUTH_SECRET}
identity: { path: /me }
store: ${REDIS_URL}
