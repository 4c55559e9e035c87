/**
 * The verbs of German, Dutch, French, Spanish, Portuguese, Italian and Polish, transliterated to ASCII. A form that is
 * also a common noun, in its own language or in English, is ambiguous or omitted: `payer`, `modifier`, `baja`.
 */

/** German and Dutch infinitives, which end a phrase: "Rechnung stornieren". */
export const CLAUSE_FINAL_WRITE_VERBS: string = `
  abbrechen ablehnen abmelden abschliessen absenden aendern andern aktivieren aktualisieren anlegen anmelden archivieren
  ausbuchen ausfuehren ausfuhren bestaetigen bestatigen bezahlen buchen deaktivieren einreichen entfernen entsperren
  erstatten erstellen erzeugen festschreiben freigeben genehmigen gutschreiben hinzufuegen hinzufugen hochladen importieren
  kuendigen kundigen loeschen loschen mahnen markieren schliessen senden speichern sperren stornieren synchronisieren
  ueberweisen uberweisen uebermitteln ubermitteln verbuchen verschicken versenden widerrufen wiederherstellen zuordnen
  zuruecksetzen zurucksetzen zuweisen abschicken abrechnen ausloesen auslosen ausstellen auszahlen bearbeiten duplizieren
  fakturieren finalisieren kopieren schicken signieren umbuchen verrechnen verschieben zurueckziehen zuruckziehen
  aanmaken aanmelden aanpassen accorderen activeren afboeken afkeuren afletteren afmelden afsluiten afwijzen annuleren
  archiveren betalen bevestigen bijwerken blokkeren crediteren deactiveren factureren goedkeuren herstellen importeren
  indienen inloggen intrekken opslaan opzeggen storneren synchroniseren terugbetalen toevoegen uitloggen uitvoeren
  versturen verwerken verwijderen verzenden wijzigen wissen dupliceren heropenen inboeken ondertekenen overboeken
  overmaken sluiten toewijzen uitbetalen weigeren`;

/** Infinitives and imperatives, one language per paragraph. */
export const TRANSLATED_WRITE_VERBS: string = `${CLAUSE_FINAL_WRITE_VERBS}
  aktualisiere erstelle loesche losche sende storniere

  annuleer bevestig betaal verstuur verwijder verzend wijzig

  accepter activer ajouter annuler approuver cloturer comptabiliser confirmer creer deconnecter desactiver effacer emettre
  encaisser enregistrer envoyer lettrer reinitialiser rejeter relancer rembourser renvoyer resilier revoquer soumettre
  supprimer synchroniser valider autoriser dupliquer facturer fermer finaliser rapprocher refuser regler
  transferer transmettre

  aceptar activar actualizar agregar anadir anular aprobar archivar bloquear borrar cancelar cerrar conciliar confirmar
  contabilizar crear desactivar ejecutar eliminar emitir enviar guardar modificar rechazar reembolsar reenviar registrar
  restablecer revocar sincronizar timbrar asignar autorizar duplicar finalizar firmar reabrir revertir transferir validar

  adicionar alterar apagar aprovar arquivar ativar atualizar cadastrar criar deletar desativar encerrar estornar excluir
  executar fechar incluir inserir inutilizar liquidar rejeitar remover revogar salvar assinar protestar quitar
  transmitir

  aggiorna aggiornare aggiungere aggiungi annulla annullare approva approvare attivare cancella cancellare chiudere chiudi
  confermare contabilizza contabilizzare crea creare disattiva disattivare elimina eliminare emettere emetti esegui eseguire
  inserire inserisci invia inviare modificare registrare rifiuta rifiutare rimborsa rimborsare rimuovere rimuovi salva
  salvare sincronizza sincronizzare storna stornare trasmettere trasmetti archivia archiviare autorizzare duplicare
  firmare incassare

  aktualizuj aktywuj anuluj anulowac dezaktywuj dodac dodaj edytuj ksieguj odrzuc oplac potwierdz rozlicz skasuj skoryguj
  stworz synchronizuj usun usunac utworz utworzyc wyloguj wyslac wyslij wystaw wystawic zaksieguj zaktualizuj zamknij
  zapisz zaplac zatwierdz zatwierdzic zmien zresetuj zwroc archiwizuj importuj odblokuj podpisz przelej przypisz zablokuj
  zarchiwizuj`;

/** These also occur in names: `contas-pagar` is accounts payable. */
export const TRANSLATED_AMBIGUOUS_WRITE_VERBS: string = `archiver cobrar conferma facturar faturar importar modifica paga
  pagar pagare storno boeken duplica registra signer zahlen`;

/** Verbs of several words, which are joined by spaces. */
export const MULTIWORD_WRITE_VERB_PATTERN: RegExp =
  /^(met(tre)? a jour|dar? de (alta|baja)|dar baixa|legt .+ an$|fugt .+ hinzu$|maakt .+ aan$|werkt .+ bij$)( |$)/;

/** The stems of the nouns that follow a verb in a run-together name: `crearfactura`, `usunfakture`. */
export const TRANSLATED_OBJECT_PATTERN_SOURCE: string =
  "beleg|boleto|buchung|commande|conta|cuenta|factu|faktur|fat?tur|klant|klient|kontrahent|kunde|pag[ao]|paiement|pedido|platnos|rechnung|zahlung";

/** Third-person forms, which are verbs at the start of a sentence. In a path many are participles: `/storniert`. */
export const TRANSLATED_SENTENCE_WRITE_VERBS: string = `
  aendert andert aktualisiert bucht entfernt erstellt loescht loscht markiert sendet speichert storniert verschickt versendet
  annuleert betaalt bevestigt verstuurt verwijdert verzendt voegt wijzigt
  ajoute annule approuve cree enregistre envoie modifie rembourse supprime valide
  actualiza agrega anade anula aprueba borra cancela confirma emite envia modifica registra
  adiciona altera apaga aprova atualiza cadastra cria estorna exclui
  aggiunge emette inserisce rimuove
  aktualizuje anuluje dodaje ksieguje tworzy usuwa wystawia wysyla zapisuje zatwierdza zmienia`;

export const TRANSLATED_READ_VERBS: string = `
  abfragen abrufen anzeigen auflisten herunterladen lesen liefert liste listet suchen
  bekijken geeft haalt lijst ophalen opvragen tonen zoeken
  afficher consulter lister obtenir rechercher recupere recuperer retourne telecharger
  buscar consulta consultar descargar devuelve lista listar obtener obtiene
  obtem obter retorna
  cerca elenca elenco ottieni recupera restituisce scarica
  pobiera pobierz wyswietl wyszukaj zwraca`;
