// Market data is public.
@id("public")
permit (principal, action == Action::"markets:read", resource);

@id("traders")
permit (
    principal,
    action in [Action::"orders:read", Action::"orders:write", Action::"account:read"],
    resource
)
when { principal in [Role::"trader", Role::"bot"] };

@id("keys")
permit (principal, action in [Action::"keys:read", Action::"keys:write"], resource)
when { principal in [Role::"trader", Role::"bot", Role::"ops", Role::"risk"] };

// Operators run the venue, and cannot trade on it.
@id("ops")
permit (principal in Role::"ops", action, resource)
unless { action in [Action::"orders:read", Action::"orders:write", Action::"account:read"] };

@id("risk")
permit (
    principal in Role::"risk",
    action in [
        Action::"limits:read",
        Action::"limits:write",
        Action::"kill-switches:read",
        Action::"kill-switches:write",
        Action::"margin:read",
        Action::"margin:write",
        Action::"participants:read"
    ],
    resource
);

// An auditor reads what an operator can, and has no account.
@id("auditor")
permit (principal in Role::"auditor", action in Action::"read", resource)
unless { action in [Action::"orders:read", Action::"account:read", Action::"keys:read"] };
