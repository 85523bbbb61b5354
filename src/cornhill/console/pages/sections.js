// Every page, as the menu groups them. A page has a `path`, a `title`, the policy action that it
// `needs`, and its `views` from top to bottom.

import { audit, deadLetters } from "./audit.js";
import { feeds } from "./feeds.js";
import { fix } from "./fix.js";
import { history } from "./history.js";
import { indices } from "./indices.js";
import { keys } from "./keys.js";
import { killSwitches } from "./kill-switches.js";
import { limits, reservations } from "./limits.js";
import { expiry, liquidations, margin } from "./margin.js";
import { markets } from "./markets.js";
import { options } from "./options.js";
import { participants } from "./participants.js";
import { phases } from "./phases.js";
import { policies } from "./policies.js";
import { portfolio } from "./portfolio.js";
import { shock } from "./shock.js";
import { status } from "./status.js";
import { trade } from "./trade.js";
import { transfers } from "./transfers.js";

export const SECTIONS = {
  Trading: [trade, markets, options, portfolio, history],
  Venue: [status, phases, participants, transfers, expiry],
  Risk: [limits, reservations, margin, liquidations, shock, killSwitches],
  Connections: [feeds, indices, fix],
  Control: [policies, audit, deadLetters, keys],
};
