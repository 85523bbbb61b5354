"""Outside venues: connections, A/B recovery, consolidated quotes and indices.

Bytes come from `transport`, `websocket` or `recordings`. One of the `adapters` applies them to
`books`, which tell a sink of `events`. The sink is a summary in `replay`, or in `worker` a link to
the consolidated quotes and indices, which reach the server as `news` and its users as `reports`.
"""
