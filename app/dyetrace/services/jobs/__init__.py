"""Jobs: their queue, their leases, and the webhooks that report them."""
