// An OpenID provider whose access tokens have Keycloak's shape. Its settings come as one argument.

import http from "node:http";
import https from "node:https";
import Provider from "oidc-provider";

const { issuer, keys, roles, tls, discovery } = JSON.parse(process.argv[2]);

const machines = Object.keys(roles).map((name) => ({
  client_id: name,
  client_secret: "secret",
  grant_types: ["client_credentials"],
  redirect_uris: [],
  response_types: [],
  id_token_signed_response_alg: keys[0].alg,
  tls_client_certificate_bound_access_tokens: name === "bound",
}));

// A native client may come back to any port on loopback. A public one must use PKCE.
const browser = {
  client_id: "cornhill-console",
  application_type: "native",
  token_endpoint_auth_method: "none",
  grant_types: ["authorization_code", "refresh_token"],
  redirect_uris: ["http://127.0.0.1/"],
  id_token_signed_response_alg: keys[0].alg,
};

const provider = new Provider(issuer, {
  jwks: { keys },
  clients: [browser, ...machines],
  findAccount: (ctx, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
  issueRefreshToken: () => true,
  ttl: { AccessToken: (ctx, token) => (token.accountId === "ben" ? 3 : 3600) },
  extraTokenClaims: (ctx, token) => ({
    azp: "portal",
    realm_access: { roles: ["offline_access", ...roles[token.accountId ?? token.clientId]] },
  }),
  features: {
    clientCredentials: { enabled: true },
    revocation: { enabled: true },
    devInteractions: { enabled: false },
    mTLS: {
      enabled: true,
      certificateBoundAccessTokens: true,
      getCertificate: (ctx) => ctx.socket.getPeerX509Certificate(),
    },
    resourceIndicators: {
      defaultResource: () => "urn:cornhill-test",
      useGrantedResource: () => true,
      getResourceServerInfo: (ctx, resource) => ({
        scope: "",
        audience: resource.replace("urn:", ""),
        accessTokenFormat: "jwt",
        jwt: { sign: { alg: keys[0].alg, kid: keys[0].kid } },
      }),
    },
  },
});

provider.use(async (ctx, next) => {
  console.log(ctx.method, ctx.path);
  await next();
  if (ctx.oidc?.route === "discovery") Object.assign(ctx.body, discovery);
});

// Its own pages load fonts from another host, so this one stands in: a link for each user.
provider.use(async (ctx, next) => {
  if (!ctx.path.startsWith("/interaction/")) return next();
  const accountId = ctx.query.as;
  if (!accountId) {
    const links = Object.keys(roles).map((name) => `<a href="?as=${name}">${name}</a>`);
    ctx.body = `<link rel="icon" href="data:,">${links.join(" ")}`;
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: browser.client_id });
  grant.addOIDCScope("openid");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
});

const server = tls
  ? https.createServer({ ...tls, requestCert: true, rejectUnauthorized: false })
  : http.createServer();
server.on("request", provider.callback());
server.listen(new URL(issuer).port, "127.0.0.1", () => console.log("ready"));
