# Flowtly. There is no `spec`, since the built-in finance spec follows its API.
# That spec was written from Flowtly's public pages, and no real workspace was tested.
#
#   FLOWTLY_API_URL=https://… VITRINE_API_KEY=… vitrine stdio --config flowtly.yaml
#   FLOWTLY_API_URL=https://… vitrine serve --config flowtly.yaml     (each caller sends their own key)
upstream:
  url: ${FLOWTLY_API_URL}
  # Over HTTP a caller may name their workspace in this header. Over stdio, add --header instance=NAME.
  forwardHeaders: [instance]
