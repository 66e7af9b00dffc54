// Asks for the cluster while the views are still loading.

import {ask, keepInTouch, link} from "./server.js";

addEventListener("redraw", () => link.status && ask("cluster"), {once: true});
keepInTouch();
