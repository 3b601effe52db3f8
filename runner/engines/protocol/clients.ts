import type { ClientType } from '../../protocols/common/client.ts';
import { ddpClient } from '../../protocols/ddp/client/index.ts';

/** What a protocol journey is given beside `http`. Apart from `PROTOCOLS`, which the dashboard's page is bundled with. */
export const CLIENTS: readonly ClientType[] = [ddpClient];
