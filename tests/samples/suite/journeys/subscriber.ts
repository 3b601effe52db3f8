import { ddpJourney } from 'busload';

export default ddpJourney('subscriber', ({ ddp }) => ddp.subscribe('questions'));
