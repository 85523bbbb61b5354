// An OpenID provider whose access tokens have Keycloak's shape. Its settings come as one argument.

import http from "node:http";
import https from "node:https";
import Provider from "oidc-provider";

const { issuer, keys, roles, tls, discovery } = JSON.parse(process.argv[2]);

const provider = new Provider(issuer, {
  jwks: { keys },
  clients: Object.keys(roles).map((name) => ({
    client_id: name,
    client_secret: "secret",
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
    id_token_signed_response_alg: keys[0].alg,
    tls_client_certificate_bound_access_tokens: name === "bound",
  })),
  extraTokenClaims: (ctx, token) => ({
    azp: "portal",
    realm_access: { roles: ["offline_access", ...roles[token.clientId]] },
  }),
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    mTLS: {
      enabled: true,
      certificateBoundAccessTokens: true,
      getCertificate: (ctx) => ctx.socket.getPeerX509Certificate(),
    },
    resourceIndicators: {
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

const server = tls
  ? https.createServer({ ...tls, requestCert: true, rejectUnauthorized: false })
  : http.createServer();
server.on("request", provider.callback());
server.listen(new URL(issuer).port, "127.0.0.1", () => console.log("ready"));
