# Stripe. See docs/stripe.md. No live Stripe account was tried.
preset: stripe
# Save openapi/spec3.yaml from https://github.com/stripe/openapi beside this file.
spec: ./spec3.yaml
upstream:
  url: https://api.stripe.com
  # A restricted key that can only read.
  auth: { bearer: "${STRIPE_KEY}" }
tools:
  # There are more tools than most clients will list.
  discovery: search
